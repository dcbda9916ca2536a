"use strict";

const byId = (id) => document.getElementById(id);
const content = JSON.parse(byId("content").textContent);
const { nodes, arcs } = content;
const hasStrengths = content.threshold !== null;

// Strings become text nodes, so nothing from the table is ever parsed as HTML.
function element(tag, children = [], properties = {}) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...[children].flat());
  return made;
}

function table(header, rows) {
  const line = (cells, tag) => element("tr", cells.map((cell) => element(tag, cell)));
  const body = rows.map((cells) => line(cells, "td"));
  return element("table", [element("thead", line(header, "th")), element("tbody", body)]);
}

const quiet = (text) => element("p", text, { className: "quiet" });
const figure = (number, digits) => number?.toFixed(digits) ?? "";
const nodeButton = (place) =>
  element("button", nodes[place].name, { type: "button", onclick: () => visit(place) });

const cy = cytoscape({
  container: byId("graph"),
  layout: { name: "preset", padding: 20 },
  maxZoom: 2,
  wheelSensitivity: 3,
  boxSelectionEnabled: false,
  autounselectify: true,
  textureOnViewport: nodes.length > 300,
  elements: [
    ...nodes.map(({ caption, width, at: [x, y] }, place) => ({
      data: { id: String(place), caption, width },
      position: { x, y },
    })),
    ...arcs.map((arc, place) => ({
      data: {
        id: `arc${place}`,
        source: String(arc.ends[0]),
        target: String(arc.ends[1]),
        width: hasStrengths ? 0.5 + 2.5 * arc.strength ** 2 : 1.3,
        ...(arc.along && { along: arc.along, across: arc.across }),
        arc,
      },
      classes: !arc.inGraph ? "other" : arc.directed ? "" : "open",
    })),
  ],
  style: [
    ["node", {
      label: "data(caption)", width: "data(width)", height: 22, shape: "round-rectangle",
      color: "#1f2933", "font-size": 10, "text-valign": "center", "min-zoomed-font-size": 4,
      "background-color": "#dfe9f5", "border-color": "#7b8794", "border-width": 1,
    }],
    ["edge", {
      width: "data(width)", "curve-style": "straight", "line-color": "#3e4c59",
      "target-arrow-shape": "triangle", "target-arrow-color": "#3e4c59", "arrow-scale": 0.8,
    }],
    ["edge[along]", {
      "curve-style": "unbundled-bezier", "edge-distances": "node-position",
      "control-point-weights": "data(along)", "control-point-distances": "data(across)",
    }],
    ["node.far", { "background-color": "#52606d" }],
    ["edge.far", { width: (edge) => 4 * edge.data("width") }],
    [".open", { "line-color": "#2f7bd0", "target-arrow-shape": "none" }],
    [".other", { "line-color": "#d98100", "line-style": "dashed", "target-arrow-shape": "none" }],
    [".faded", { opacity: 0.18 }],
    [".weak", { display: "none" }],
    [".found", { "background-color": "#ffe08a", opacity: 1 }],
    [".chosen", { "background-color": "#2563a8", color: "#fff" }],
  ].map(([selector, style]) => ({ selector, style })),
});

function showKey() {
  cy.elements().removeClass("faded chosen");
  const lines = [
    "Click a node for its table and Markov blanket. Drag to pan, and scroll to zoom.",
    "An arrow is a direction that the data or your knowledge decides. A blue line could point either way.",
    hasStrengths
      ? "An arc's width is its strength: the share of the replicates that joined the pair. Dashed orange pairs are not in this graph, but replicates often joined them."
      : "The slider hides the arcs whose removal would cost the least score. Learn with a bootstrap to see each arc's confidence.",
  ];
  byId("panel").replaceChildren(...lines.map(quiet));
}

function chances(own) {
  if (!own) return [quiet("The table is not in this result.")];
  const header = [...own.parents.map((parent) => nodes[parent].name), ...own.labels, "rows"];
  const rows = own.given.map((given, row) => [
    ...given,
    ...own.chances[row].map((chance) => {
      const cell = element("div", figure(chance, 3));
      cell.style.background = `rgb(47 123 208 / ${0.4 * chance})`;
      return cell;
    }),
    own.rows[row].toLocaleString("en"),
  ]);
  const [configurations, states] = own.size;
  const isCut = rows.length < configurations || own.labels.length < states;
  const note = `The commonest of ${configurations} configurations and ${states} states.`;
  const scroller = element("div", table(header, rows), { className: "scrolls" });
  return isCut ? [scroller, quiet(note)] : [scroller];
}

function choose(place) {
  const { name, blanket, table: own } = nodes[place];
  const node = cy.getElementById(String(place));
  const near = cy.nodes().filter((other) => other === node || blanket.includes(Number(other.id())));
  cy.batch(() => {
    cy.elements().addClass("faded").removeClass("chosen");
    near.union(near.edgesWith(near)).removeClass("faded");
    node.addClass("chosen");
  });
  const links = arcs.filter(({ ends }) => ends.includes(place)).map((arc) => {
    const isParent = arc.ends[1] === place;
    const role = !arc.inGraph ? "not joined" : !arc.directed ? "either way" : isParent ? "parent" : "child";
    const figures = hasStrengths ? [figure(arc.strength, 2)] : [];
    return [nodes[arc.ends[isParent ? 0 : 1]].name, role, ...figures, figure(arc.score_loss, 1)];
  });
  const header = ["node", "is", ...(hasStrengths ? ["strength"] : []), "score loss"];
  byId("panel").replaceChildren(
    element("h2", name),
    element("h3", "Markov blanket"),
    element("div", blanket.length ? blanket.map(nodeButton) : "empty", { id: "blanket" }),
    element("h3", "Probabilities"),
    ...chances(own),
    ...(links.length ? [element("h3", "Arcs"), table(header, links)] : []),
  );
  return near;
}

function visit(place) {
  cy.fit(choose(place), 40);
  // A wide blanket would leave the names too small to read.
  if (cy.zoom() < 0.7) cy.zoom(0.7).center(cy.getElementById(String(place)));
}

function search() {
  const wanted = byId("search").value.trim().toLowerCase();
  const names = nodes.map(({ name }) => name.toLowerCase());
  const found = [...names.keys()].filter((place) => wanted && names[place].includes(wanted));
  cy.batch(() => {
    cy.nodes().removeClass("found");
    found.forEach((place) => cy.getElementById(String(place)).addClass("found"));
  });
  if (found.length === 1 || names.includes(wanted)) {
    visit(names.includes(wanted) ? names.indexOf(wanted) : found[0]);
    return;
  }
  showKey();
  if (wanted) {
    const heading = element("h2", `${found.length} nodes match`);
    byId("panel").replaceChildren(heading, element("p", found.slice(0, 100).map(nodeButton)));
  }
}

// Without strengths, the slider runs through the arcs in the order of their score loss.
const losses = arcs.map((arc) => arc.score_loss ?? 0).sort((a, b) => a - b);

function filter() {
  const share = byId("slider").value / 100;
  const least = hasStrengths ? share : losses[Math.floor(share * (losses.length - 1))] ?? 0;
  const isWeak = (arc) => (hasStrengths ? arc.strength : arc.score_loss ?? 0) < least;
  // Pairs outside the graph appear only as the slider leaves 0, or if they are in the consensus.
  const isHidden = (arc) => isWeak(arc) || (!arc.inGraph && !share && arc.strength <= content.threshold);
  cy.batch(() => cy.edges().forEach((edge) => { edge.toggleClass("weak", isHidden(edge.data("arc"))); }));
  const own = arcs.filter((arc) => arc.inGraph);
  const count = own.filter((arc) => !isWeak(arc)).length;
  byId("shown").textContent = `${figure(least, hasStrengths ? 2 : 1)}: ${count} of ${own.length} arcs`;
}

function describeRun() {
  if (content.title) document.title = byId("title").textContent = `Bayesian network of ${content.title}`;
  for (const [label, fact] of Object.entries(content.facts)) {
    byId("facts").append(element("div", [element("dt", label), element("dd", fact)]));
  }
  content.charts.forEach((chart, place) => {
    const alt = ["The score", "The population's diversity"][place] + " in each generation";
    byId("charts").append(element("img", [], { src: `data:image/svg+xml;base64,${chart}`, alt }));
  });
  byId("notices").append(...content.notices.map((notice) => element("li", notice)));
  const count = (number) => (number ? number.toLocaleString("en") : "");
  const columns = nodes.map((node) => [
    node.name, node.read_as ?? "", count(node.states), count(node.missing), count(node.set_by_hand),
    (node.table?.labels ?? []).slice(0, 8).join(" · "),
  ]);
  const header = ["column", "read as", "states", "missing", "set by hand", "labels"];
  byId("columns").append(table(header, [...columns, ...content.leftOut]));
  byId("code").textContent = content.code ?? "This result was saved without its call.";
  const versions = Object.entries(content.versions).map((pair) => pair.join(" ")).join(", ");
  byId("versions").textContent = `${versions}. SHA-256 of the encoded table: ${content.sha256}`;
}

byId("measure").textContent = hasStrengths ? "Least strength" : "Least score loss";
byId("names").append(...nodes.map(({ name }) => element("option", [], { value: name })));
byId("search").oninput = search;
byId("slider").oninput = filter;
byId("fit").onclick = () => { byId("search").value = ""; search(); cy.fit(undefined, 20); };
cy.on("tap", ({ target }) => (target !== cy && target.isNode() ? choose(Number(target.id())) : showKey()));
// From far away, pale nodes and thin arcs would vanish.
let isFar = false;
cy.on("zoom", () => {
  if (isFar !== cy.zoom() < 0.2) cy.elements().toggleClass("far", (isFar = !isFar));
});
// Arcs are laid out for these places, so a drag anywhere pans.
cy.elements().panify();
describeRun();
filter();
showKey();
cy.resize().fit(undefined, 20);
