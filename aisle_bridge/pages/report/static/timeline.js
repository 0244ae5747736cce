// One timeline for a run: the video, the episodes and every plot show the same moment and the same span of time.

const byId = (id) => document.getElementById(id);
let video = document.querySelector("video");
const { start, end, dt, episodes } = DATA;
let now = start, span = [start, Math.max(end, start + dt)], playing = false;
const plots = [];
// Each shows its values at a time. They follow the pointer while it is over a plot, and `now` otherwise.
const readouts = [];

const clamp = (value, low, high) => Math.min(Math.max(value, low), high);
const toTurn = (time) => clamp(Math.round(time / dt) * dt, start, end);
const seconds = (time) => `${time.toFixed(clamp(Math.ceil(-Math.log10(dt) - 1e-9), 2, 6))} s`;
const share = (time, [from, to]) => `${(100 * (time - from)) / (to - from || 1)}%`;

// The index of the last of these times that is not after `time`, or -1.
function lastBefore(times, time) {
  let low = -1, high = times.length - 1;
  while (low < high) {
    const middle = (low + high + 1) >> 1;
    if (times[middle] <= time + dt / 100) low = middle;
    else high = middle - 1;
  }
  return low;
}

function showValues(time) {
  byId("clock").textContent = seconds(time);
  for (const show of readouts) show(time);
}

function showNow(time) {
  now = toTurn(time);
  byId("seek").value = now;
  for (const plot of plots) {
    plot.playhead.hidden = now < span[0] - dt / 2 || now > span[1] + dt / 2;
    plot.playhead.style.left = share(now, span);
  }
  const current = episodes.findLast((episode) => episode.start <= now + dt / 2);
  byId("episode").textContent = current ? current.label : "";
  byId("episode").className = current ? current.tone : "";
  showValues(now);
}

function zoom(from, to) {
  const width = clamp(to - from, Math.min(4 * dt, end - start) || dt, end - start || dt);
  const left = clamp((from + to - width) / 2, start, Math.max(end - width, start));
  span = [left, left + width];
  for (const plot of plots) plot.setScale("x", { min: span[0], max: span[1] });
  byId("span").style.left = share(span[0], [start, end]);
  byId("span").style.width = share(start + width, [start, end]);
  showNow(now);
}

function keepInView() {
  if (now < span[0] || now > span[1]) zoom(now - (span[1] - span[0]) / 10, now + (span[1] - span[0]) * 0.9);
}

function seek(time) {
  showNow(time);
  keepInView();
  // A hair into the frame, or rounding may show the one before.
  if (video) video.currentTime = now - start + 1e-4;
}

function play(on) {
  playing = on;
  byId("play").textContent = on ? "Pause" : "Play";
  if (!on) return video?.pause();
  if (now >= end) seek(start);
  video?.play().catch(() => {}); // It is rejected if Pause comes before the video has started.
  let time = now, shown = now, last = performance.now();
  requestAnimationFrame(function tick() {
    if (!playing) return;
    if (shown !== now) time = now;
    time = video ? start + video.currentTime : time + (performance.now() - last) / 1000;
    last = performance.now();
    showNow(video?.ended ? end : time);
    keepInView();
    shown = now;
    if (now >= end) play(false);
    else requestAnimationFrame(tick);
  });
}

function drawEpisodes({ ctx, bbox, valToPos }) {
  ctx.save();
  for (const episode of episodes) {
    if (episode.end < span[0] || episode.start > span[1]) continue;
    const [left, right] = [episode.start, episode.end].map((time) => valToPos(clamp(time, ...span), "x", true));
    ctx.fillStyle = "#e5484d22";
    if (episode.tone === "bad") ctx.fillRect(left, bbox.top, right - left, bbox.height);
    ctx.fillStyle = "#888";
    if (episode.start > span[0] && right - left > 4) ctx.fillRect(Math.round(left), bbox.top, 1, bbox.height);
  }
  ctx.restore();
}

// A joint that stands still must look still, and not like its rounding noise.
function valueRange(_, low, high) {
  if (low === null || !Number.isFinite(low)) return [0, 1];
  const margin = Math.max((high - low) * 0.08, (2e-3 - (high - low)) / 2, Math.abs(high) * 1e-5);
  return [low - margin, high + margin];
}

// Lines over time. Each has `times` and `values`, and holds its value until its next sample.
function timePlot(parent, lines, { dots = false, marksOnly = false } = {}) {
  const times = [...new Set([start, ...lines.flatMap((line) => [...line.times]), end])].sort((a, b) => a - b);
  const columns = lines.map((line) => {
    let index = -1;
    return times.map((time) => {
      while (line.times[index + 1] <= time) index++;
      const known = index >= 0 && Number.isFinite(line.values[index]) && !(dots && line.times[index] !== time);
      return known ? line.values[index] : null;
    });
  });
  let dragged = false;
  const plot = fittedPlot(parent, {
    height: marksOnly ? 44 : lines.length > 2 ? 130 : 92,
    padding: [6, 14, 0, 0],
    scales: { x: { time: false, min: span[0], max: span[1] }, y: { range: valueRange } },
    axes: [
      axis({ size: 18, space: 70, values: (_, ticks) => ticks.map((tick) => `${format(tick, 9)} s`) }),
      axis({ size: 54, space: 20, ...(marksOnly && { values: () => [], grid: { show: false }, ticks: { show: false } }) }),
    ],
    series: [{}, ...lines.map((_, i) => ({
      stroke: COLORS[i],
      width: 1.5,
      points: { show: dots, size: 6, fill: COLORS[i] },
      paths: dots ? () => null : uPlot.paths.stepped({ align: 1 }),
    }))],
    cursor: { y: false, points: { show: false }, drag: { setScale: false, dist: 6 }, bind: { dblclick: () => null } },
    hooks: {
      drawClear: [drawEpisodes],
      setSelect: [({ select, posToVal, setSelect }) => {
        if (!select.width) return;
        dragged = true;
        zoom(posToVal(select.left, "x"), posToVal(select.left + select.width, "x"));
        setSelect({ left: 0, width: 0 }, false);
      }],
    },
  }, [times, ...columns]);
  const under = (event) => toTurn(plot.posToVal(event.clientX - plot.over.getBoundingClientRect().left, "x"));
  plot.over.addEventListener("pointerdown", () => (dragged = false));
  plot.over.addEventListener("pointermove", (event) => playing || showValues(under(event)));
  plot.over.addEventListener("pointerleave", () => showValues(now));
  plot.over.addEventListener("click", (event) => dragged || seek(under(event)));
  plot.over.addEventListener("dblclick", () => zoom(start, end));
  plot.over.append((plot.playhead = element("div", "playhead")));
  plots.push(plot);
}

function addLines(parent, { title, unit, dots }, lines) {
  const { root, readout, area } = figure(unit ? `${title} (${unit})` : title);
  parent.append(root);
  lines.forEach((line, i) => {
    const value = element("output", ""), entry = element("span", "", line.label ? `${line.label} ` : "", value);
    entry.style.color = COLORS[i];
    readout.append(entry);
    readouts.push((time) => {
      const index = lastBefore(line.times, time);
      value.textContent = index < 0 ? "–" : format(line.values[index]);
    });
  });
  timePlot(area, lines, { dots });
}

// All values of one message side by side, for a port that has too many for a line each.
function addProfile(parent, { title, unit }, { times, values, width }) {
  const { root, readout, area } = figure(unit ? `${title} (${unit})` : title);
  parent.append(root);
  const indices = [...Array(width).keys()];
  let shown = null;
  const plot = fittedPlot(area, {
    height: 170,
    scales: { x: { time: false }, y: { range: valueRange } },
    axes: [axis({ size: 18, label: "index in the message" }), axis({ size: 54, space: 24 })],
    series: [{}, { stroke: COLORS[0], points: { show: width <= 1000, size: 3, fill: COLORS[0] } }],
    cursor: { y: false },
    hooks: {
      setCursor: [({ cursor: { idx } }) => {
        readout.textContent = idx == null || !(shown >= 0) ? "" : `[${idx}] ${format(values[idx * times.length + shown])}`;
      }],
    },
  }, [indices, indices.map(() => null)]);
  readouts.push((time) => {
    if (shown === (shown = lastBefore(times, time))) return;
    const message = indices.map((i) => values[i * times.length + shown]);
    plot.setData([indices, message.map((value) => (shown >= 0 && Number.isFinite(value) ? value : null))]);
  });
}

function addNotes(parent, notes) {
  const text = element("p", "message"), times = notes.map(([time]) => time);
  parent.append(text);
  readouts.push((time) => {
    const index = lastBefore(times, time);
    text.textContent = index < 0 ? "Nothing yet." : `${seconds(times[index])}: ${notes[index][1]}`;
  });
}

// A table is its times, then its values column by column.
function readTable(buffer, { at, rows, width }) {
  const times = new Float64Array(buffer, at, rows), values = new Float32Array(buffer, at + 8 * rows, rows * width);
  return { times, values, width, column: (i) => values.subarray(i * rows, (i + 1) * rows) };
}

function addGroup(group, tables) {
  const body = element("div", ""), details = element("details", "group");
  details.append(element("summary", "", element("b", "", group.title), " ", element("span", "", group.summary)), body);
  details.dataset.name = group.title;
  byId("groups").append(details);
  const fill = () => {
    if (!details.open || body.firstChild) return;
    if (group.notes.length) addNotes(body, group.notes);
    for (const chart of group.charts) {
      const lines = chart.lines.map(({ label, table, column }) => (
        { label, times: tables[table].times, values: tables[table].column(column) }
      ));
      if (chart.kind === "profile") addProfile(body, chart, tables[chart.lines[0].table]);
      else if (chart.kind === "marks") timePlot(body.appendChild(element("div", "area")), lines, { dots: true, marksOnly: true });
      else addLines(body, { ...chart, dots: chart.kind === "dots" }, lines);
    }
    showNow(now);
  };
  details.addEventListener("toggle", fill);
  details.open = group.open;
  fill();
}

function showEpisode(from, to) {
  const margin = (to - from) / 30;
  play(false);
  zoom(from - margin, to + margin);
  seek(from);
}

function addControls() {
  Object.assign(byId("seek"), { min: start, max: end, step: "any", oninput: () => seek(Number(byId("seek").value)) });
  const scale = (factor) => {
    const half = ((span[1] - span[0]) * factor) / 2;
    zoom(now - half, now + half);
  };
  const step = (turns) => {
    play(false);
    seek(now + turns * dt);
  };
  byId("play").onclick = () => play(!playing);
  byId("back").onclick = () => step(-1);
  byId("forward").onclick = () => step(1);
  byId("in").onclick = () => scale(0.5);
  byId("out").onclick = () => scale(2);
  byId("all").onclick = () => zoom(start, end);
  addEventListener("keydown", (event) => {
    const turns = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
    if (!turns || event.altKey || event.metaKey) return;
    event.preventDefault();
    step(turns * (event.shiftKey ? 10 : 1));
  });
  for (const episode of episodes) {
    const piece = byId("strip").appendChild(element("i", episode.tone));
    piece.title = episode.label;
    piece.style.left = share(episode.start, [start, end]);
    piece.style.width = share(start + episode.end - episode.start, [start, end]);
    piece.onclick = () => showEpisode(episode.start, episode.end);
  }
  for (const row of document.querySelectorAll("tr[data-start]")) {
    row.onclick = () => showEpisode(Number(row.dataset.start), Number(row.dataset.end));
    row.onkeydown = (event) => event.key === "Enter" && row.click();
  }
  if (video) {
    video.src = URL.createObjectURL(new Blob([payload("mp4")], { type: "video/mp4" }));
    video.onclick = () => play(!playing);
    video.onerror = () => {
      video.replaceWith(element("p", "note", "This browser cannot play the video, which is H.264."));
      video = null;
    };
  }
}

loadNumbers().then((buffer) => {
  const tables = DATA.tables.map((place) => readTable(buffer, place));
  addControls();
  for (const group of DATA.groups) addGroup(group, tables);
  zoom(start, end);
  seek(DATA.first);
});
