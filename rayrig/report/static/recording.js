// The report of traces without trials.

if (data.stints.length) showTimeline();
document.body.dataset.drawn = "";
