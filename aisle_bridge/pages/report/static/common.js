// What every report's script shares. uPlot comes before it.
"use strict";

function payload(id) {
  const text = atob(document.getElementById(id).textContent), bytes = new Uint8Array(text.length);
  for (let i = 0; i < text.length; i++) bytes[i] = text.charCodeAt(i);
  return bytes;
}

const DATA = JSON.parse(new TextDecoder().decode(payload("data")));
const DARK = matchMedia("(prefers-color-scheme: dark)").matches;
// After Okabe and Ito, so that the colour-blind can tell the lines apart.
const COLORS = DARK
  ? ["#6cb8f0", "#f2a93b", "#3cc9a0", "#e58fc0", "#e6dc5a", "#ff7d54", "#b0a4ff", "#b8b8b8"]
  : ["#0072b2", "#d97c00", "#009e73", "#c45a9a", "#8a7d00", "#c23b00", "#6a55d6", "#555555"];

function loadNumbers() {
  return new Response(new Blob([payload("numbers")]).stream().pipeThrough(new DecompressionStream("gzip"))).arrayBuffer();
}

// Strings among the children become text, never markup.
function element(name, className, ...children) {
  const made = document.createElement(name);
  made.className = className;
  made.append(...children);
  return made;
}

function format(value, digits = 5) {
  if (!Number.isFinite(value)) return String(value).replace("Infinity", "∞");
  if (Number.isInteger(value) && Math.abs(value) < 1e9) return String(value);
  return Math.abs(value) < 1e-4 ? value.toExponential(1) : String(Number(value.toPrecision(digits)));
}

function axis(options) {
  return {
    stroke: DARK ? "#aab" : "#556",
    font: "11px system-ui, sans-serif",
    labelFont: "12px system-ui, sans-serif",
    labelSize: 18,
    gap: 2,
    grid: { stroke: "#8882", width: 1 },
    ticks: { stroke: "#8886", width: 1, size: 3 },
    values: (_, ticks) => ticks.map((tick) => format(Math.abs(tick) < 1e-12 ? 0 : tick, 7)),
    ...options,
  };
}

// A plot that keeps the width of its parent.
function fittedPlot(parent, options, data) {
  const plot = new uPlot({ width: parent.clientWidth, legend: { show: false }, ...options }, data, parent);
  new ResizeObserver(() => {
    const width = parent.clientWidth;
    if (width && width !== plot.width) plot.setSize({ width, height: options.height });
  }).observe(parent);
  return plot;
}

// A figure with a title, room for the values under the pointer, and room for a plot.
function figure(title) {
  const readout = element("span", "readout"), area = element("div", "area");
  return { readout, area, root: element("figure", "", element("figcaption", "", element("b", "", title), readout), area) };
}
