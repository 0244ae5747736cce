// The charts of a campaign's report: each metric's histogram, and success against each randomised value.

const percent = (rate) => `${Math.round(100 * rate)}%`;

// The readout names each series in its colour, and under the pointer adds what `describe` says of it.
function addChart(chart, options, data, describe) {
  const { root, readout, area } = figure(chart.title);
  document.getElementById(chart.into).append(root);
  const entries = chart.series.map((_, i) => {
    const entry = readout.appendChild(element("span", ""));
    entry.style.color = COLORS[i];
    return entry;
  });
  const show = (x) => chart.series.forEach((series, i) => {
    const name = chart.series.length > 1 || chart.kind === "histogram" ? series.label : "";
    entries[i].textContent = [name, x !== null && describe(series, x)].filter(Boolean).join(": ");
  });
  const setCursor = [(plot) => show(plot.cursor.left >= 0 ? plot.posToVal(plot.cursor.left, "x") : null)];
  fittedPlot(area, {
    height: 190,
    padding: [10, 20, 0, 0],
    cursor: { y: false, points: { show: false } },
    ...options,
    hooks: { setCursor, ...options.hooks },
  }, data);
  show(null);
}

function histogram(chart) {
  const { edges, series } = chart;
  addChart(chart, {
    scales: { x: { time: false }, y: { range: (_, __, high) => [0, high * 1.05] } },
    axes: [axis({ size: 20, space: 70 }), axis({ size: 36, label: "runs", incrs: [1, 2, 5, 10, 20, 50, 100, 200, 500, 1e3, 1e4, 1e5] })],
    series: [{}, ...series.map((_, i) => ({
      stroke: COLORS[i], fill: `${COLORS[i]}33`, width: 2, points: { show: false }, paths: uPlot.paths.stepped({ align: 1 }),
    }))],
  }, [edges, ...series.map(({ counts }) => [...counts, counts.at(-1)])], ({ counts }, x) => {
    const bin = Math.min(Math.max(edges.findLastIndex((edge) => edge <= x), 0), counts.length - 1);
    return `${counts[bin]} from ${format(edges[bin], 3)} to ${format(edges[bin + 1], 3)}`;
  });
}

function rates(chart) {
  const bins = chart.series.flatMap((series) => series.bins);
  const middles = [...new Set(bins.map((bin) => bin.middle))].sort((a, b) => a - b);
  const [low, high] = [Math.min(...bins.map((bin) => bin.low)), Math.max(...bins.map((bin) => bin.high))];
  const drawIntervals = ({ ctx, valToPos }) => chart.series.forEach((series, i) => {
    ctx.fillStyle = `${COLORS[i]}2a`;
    for (const bin of series.bins) {
      const [left, right] = [bin.low, bin.high].map((x) => valToPos(x, "x", true));
      const [bottom, top] = bin.interval.map((y) => valToPos(y, "y", true));
      ctx.fillRect(left - 1, top, right - left + 2, bottom - top);
    }
  });
  addChart(chart, {
    scales: { x: { time: false, range: () => [low, high] }, y: { range: () => [-0.03, 1.03] } },
    axes: [axis({ size: 20, space: 70 }), axis({ size: 40, label: "success", values: (_, ticks) => ticks.map(percent) })],
    series: [{}, ...chart.series.map((_, i) => ({
      stroke: COLORS[i], width: 2, spanGaps: true, points: { show: true, size: 7, fill: COLORS[i] },
    }))],
    hooks: { drawClear: [drawIntervals] },
  }, [middles, ...chart.series.map((series) => middles.map((middle) => {
    const bin = series.bins.find((each) => each.middle === middle);
    return bin ? bin.successes / bin.runs : null;
  }))], (series, x) => {
    const bin = series.bins.find((each) => x <= each.high) ?? series.bins.at(-1);
    return `${bin.successes} of ${bin.runs} from ${format(bin.low, 3)} to ${format(bin.high, 3)}`;
  });
}

for (const chart of DATA.charts) ({ histogram, rates })[chart.kind](chart);
