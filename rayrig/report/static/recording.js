// The report of traces without trials.

if (data.periods.length) showTimeline();
document.body.dataset.drawn = "";
