// Draws a dry-run's path and swept area from above, with the robot's forward direction up the page.

const PIXELS = 240;

function drawPath(svg, caption, { path, commanded_path: commanded, area }) {
  const span = Math.max(area.ahead_m + area.behind_m, area.left_m + area.right_m, 0.4) * 1.25;
  const scale = PIXELS / span;
  const place = ([forward, left]) => [
    PIXELS / 2 - (left - (area.left_m - area.right_m) / 2) * scale,
    PIXELS / 2 - (forward - (area.ahead_m - area.behind_m) / 2) * scale,
  ];
  const add = (tag, attributes) => {
    const shape = svg.appendChild(document.createElementNS(svg.namespaceURI, tag));
    for (const [name, value] of Object.entries(attributes)) shape.setAttribute(name, value);
  };
  const arrow = (name, pose) => {
    const transform = `translate(${place(pose)}) rotate(${(-pose[2] * 180) / Math.PI})`;
    add("path", { class: name, d: "M0,-10 L7,8 L0,4 L-7,8 Z", transform });
  };

  const decade = 10 ** Math.floor(Math.log10(span / 10));
  const cell = [1, 2.5, 5, 10].map((factor) => factor * decade).find((metres) => span / metres <= 10);
  const [originX, originY] = place([0, 0]);
  for (let step = -10; step <= 10; step++) {
    const [x, y] = [originX + step * cell * scale, originY + step * cell * scale];
    add("path", { class: "grid", d: `M${x},0 V${PIXELS} M0,${y} H${PIXELS}` });
  }
  const [x, y] = place([area.ahead_m, area.left_m]);
  const [width, height] = [(area.left_m + area.right_m) * scale, (area.ahead_m + area.behind_m) * scale];
  add("rect", { class: "area", x, y, width, height });
  add("polyline", { class: "commanded", points: commanded.map(place).join(" ") });
  add("polyline", { class: "path", points: path.map(place).join(" ") });
  arrow("start", [0, 0, 0]);
  arrow("end", path.at(-1));
  const dashed = commanded.length ? " Dashed: at the commanded speed." : "";
  caption.textContent = `Forward is up. A square is ${+cell.toPrecision(2)} m. Keep the shaded area clear.${dashed}`;
}
