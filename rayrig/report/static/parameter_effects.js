// The goal's metric against each parameter.

const MOST_DOTS = 300;

function showEffects() {
  const [section, frames] = [find("#effects"), find("#effects .multiples")];
  section.hidden = !data.effects.length;
  whenSeen(section, () => {
    morph(
      frames,
      data.effects.map(() => element("figure", {})),
    );
    data.effects.forEach((effect, index) => drawEffect(frames.children[index], effect));
  });
}

function drawEffect(frame, { parameter, levels, level_of: levelOf, explained }) {
  const y = ranked.map((trial) => trial.result);
  const boxes = {
    type: "box",
    x: levelOf,
    y,
    width: 0.55,
    boxpoints: false,
    fillcolor: "#1f5fa814",
    line: { color: ranked.length > MOST_DOTS ? ACCENT : PALE, width: 1.2 },
    hoverinfo: ranked.length > MOST_DOTS ? "y" : "skip",
  };
  const dots = {
    mode: "markers",
    // The golden ratio spreads the dots evenly, and the same way each time.
    x: levelOf.map((level, index) => level + 0.36 * (((index * 0.618 + 0.5) % 1) - 0.5)),
    y,
    marker: { color: ACCENT, size: ranked.length > 60 ? 4 : 6, opacity: 0.75 },
    customdata: ranked.map((trial) => trial.id),
    hovertext: ranked.map((trial) => plain(trial.label)),
    hoverinfo: "y+text",
  };
  const strength = explained == null ? "" : `  explains ${percent(explained)}`;
  draw(frame, `effect-${parameter}`, ranked.length > MOST_DOTS ? [boxes] : [boxes, dots], {
    height: 210,
    margin: { l: 8, r: 8, t: 30, b: 8 },
    title: {
      text: `<b>${plain(parameter, 22)}</b>${strength}`,
      x: 0,
      y: 0.97,
      font: { size: 13, color: INK },
    },
    xaxis: axis("", {
      tickvals: levels.map((_, index) => index),
      ticktext: levels.map((level) => plain(level, 18)),
      range: [-0.6, levels.length - 0.4],
      showgrid: false,
      showline: true,
      fixedrange: true,
    }),
    yaxis: axis(goal, { fixedrange: true }),
  });
}
