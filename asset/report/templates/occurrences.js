
// The occurrences within the raster: how they are drawn, and which one a view or a click means.

const MOST_HOVERED = 3000, MOST_OF_ALL_MOTIFS = 10000, MOST_PATH_POINTS = 5000;

function inView(motif, [start, stop]) {
  return [...motif.starts.keys()].filter(k => motif.stops[k] > start && motif.starts[k] < stop);
}

/** The occurrence in view that lies nearest to its middle. Of several, `preferred` wins. */
function centred(motifs, view, preferred) {
  const middle = (view[0] + view[1]) / 2;
  const found = motifs.flatMap(motif => inView(motif, view).map(k => [motif, k]));
  return best(found, ([motif, k]) => {
    const distance = Math.max(motif.starts[k] - middle, middle - motif.stops[k], 0);
    return distance - (k === preferred) * 1e-9;
  });
}

/** These occurrences in two parts, since what a template was learnt from is no finding. */
function byTest(motif, numbers) {
  return [
    { name: motif.name, color: motif.color, numbers: numbers.filter(k => !motif.untested.has(k)) },
    { name: "untested", color: GREY, numbers: numbers.filter(k => motif.untested.has(k)) },
  ].filter(part => part.numbers.length);
}

/** The motifs whose spikes are few enough to be coloured, each with its occurrences in view. */
function coloured(data, { motif, view }) {
  const all = [...data.motifs.filter(each => each !== motif), motif].map(each => [each, inView(each, view)]);
  if (countSpikes(all) <= MOST_OF_ALL_MOTIFS) return all;
  return countSpikes(all.slice(-1)) <= MOST_TICKS ? all.slice(-1) : [];
}

function countSpikes(parts) {
  return parts.reduce((sum, [motif, numbers]) => numbers.reduce((more, k) => more + motif.spikes[k].length, sum), 0);
}

/** The height in the raster of a position in the motif: between the rows of the members around it. */
function rowAt({ delays }, position) {
  const next = countBelow(delays, position);
  if (next === 0 || next === delays.length) return Math.max(next - 1, 0) + 0.5;
  return next - 0.5 + (position - delays[next - 1]) / (delays[next] - delays[next - 1]);
}

/** A line through the times at which these occurrences pass each member. It is level in a pause. */
function pathTrace(motif, numbers) {
  const x = [], y = [], { delays } = motif;
  for (const number of numbers) {
    const legs = motif.legs[number], add = (time, row) => (x.push(time === null ? null : motif.starts[number] + time), y.push(row));
    for (let k = 0; k < legs.length; k += 4) {
      const [start, stop, first, last] = legs.slice(k, k + 4);
      if (!(Math.abs(legs[k - 1] - first) < 1e-5)) add(null, null);
      const rows = [...delays.keys()].filter(row => (delays[row] - first) * (delays[row] - last) < 0);
      add(start, rowAt(motif, first));
      for (const row of last < first ? rows.reverse() : rows) {
        add(start + ((stop - start) * (delays[row] - first)) / (last - first), row + 0.5);
      }
      add(stop, rowAt(motif, last));
    }
  }
  return { name: "paths", x, y, mode: "lines", line: { color: motif.color + "99", width: 1 }, hoverinfo: "skip" };
}

function spikeTraces(data, state, tick) {
  const parts = coloured(data, state), isFew = countSpikes(parts) <= MOST_HOVERED;
  return parts.flatMap(([motif, shown]) => byTest(motif, shown).map(({ name, color, numbers }) => {
    const isOwn = motif === state.motif, isTested = color === motif.color;
    const spikes = numbers.flatMap(k => [...motif.spikes[k]]), width = isFew ? (isOwn ? 2.5 : 1.5) : 1;
    const marks = strokes(isOwn && isTested ? "own" : name, spikes.map(tick), motif.color + (isTested ? "" : "77"), width);
    if (!isFew) return marks;
    const hovertext = numbers.flatMap(k => [...motif.spikes[k]].flatMap(spike =>
      Array(3).fill(`${motif.name}<br>Occurrence ${k}<br>Neuron ${asText(data.names[data.neurons[spike]])}`)));
    return { ...marks, hovertext, hoverinfo: undefined, hovertemplate: "%{hovertext}<br>%{x:.4f} s<extra></extra>" };
  }));
}

/** The numbers above the raster, where there is room. */
function numberLabels({ motif, number, view }, shown, pixel) {
  const labels = [], middle = k => Math.min(Math.max(motif.middles[k], view[0]), view[1]);
  const room = (22 + 8 * String(motif.starts.length).length + (motif.untested.size && 75)) * pixel;
  for (const k of [...shown.filter(each => each === number), ...shown]) {
    if (labels.some(label => Math.abs(label.x - middle(k)) < room)) continue;
    const isUntested = motif.untested.has(k), color = isUntested ? "#707070" : k === number ? DARK : motif.color;
    const text = (motif.directions[k] < 0 ? `◂${k}` : `${k}▸`) + (isUntested ? " not tested" : "");
    labels.push({
      x: middle(k), y: 1, yref: "paper", yanchor: "bottom", showarrow: false,
      text: k === number ? `<b>${text}</b>` : text, font: { color },
    });
  }
  return labels;
}

/** The occurrences in view: shaded, numbered, with their paths and with their spikes coloured. */
function occurrenceTraces(element, data, state, tick) {
  const { motif, number, rows, view } = state, pixel = (view[1] - view[0]) / element.clientWidth;
  const shown = inView(motif, view), spans = numbers => numbers.map(k => [motif.starts[k], motif.stops[k]]);
  const wider = pixels => shown.filter(k => motif.stops[k] - motif.starts[k] > pixels * pixel);
  const isChosen = k => k === number, followed = wider(30);
  const outline = { color: motif.untested.has(number) ? GREY : motif.color, width: 1 };
  const traces = [
    ...byTest(motif, wider(3)).map(({ color, numbers }) => boxes("shades", spans(numbers), 0, rows.nMembers, color + "1a")),
    boxes("chosen", spans(shown.filter(isChosen)), 0, rows.nMembers, "#0000", outline),
    pathTrace(motif, followed.length * rows.nMembers <= MOST_PATH_POINTS ? followed : followed.filter(isChosen)),
    ...spikeTraces(data, state, tick),
  ];
  return [traces, numberLabels(state, shown, pixel)];
}

/** The motif and the number of the occurrence that has a coloured spike at this point, or its shade. */
function occurrenceAt(data, state, { x, y, xPixel, yPixel }) {
  const { motif: chosen, rows } = state;
  const spikes = coloured(data, state).reverse().flatMap(([motif, numbers]) =>
    numbers.flatMap(k => Array.from(motif.spikes[k], spike => [motif, k, spike])));
  const hit = best(spikes, ([, , spike]) => {
    const row = rows.rowOf[data.neurons[spike]], off = Math.max(rows.top(row) - y, y - rows.top(row + 1), 0);
    const distance = Math.hypot((data.times[spike] - x) / xPixel, off / yPixel);
    return distance <= CLICK_REACH ? distance : Infinity;
  });
  return hit ?? (y < rows.nMembers ? centred([chosen], [x - xPixel, x + xPixel]) : undefined);
}
