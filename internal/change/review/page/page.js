"use strict";
// Text from the source reaches the document only as text nodes.

const $ = (selector) => document.querySelector(selector);
const data = JSON.parse($("#data").textContent);
const owners = data.owners ?? [], objects = data.objects ?? [];

// The sorts of change, the gravest first.
const sorts = ["refused", "deleted", "recreated", "removed", "lossy", "restarted", "orphaned", "changed", "added", "moved", "inert", "routine"];
const wording = (sort) => ({ inert: "no effect", lossy: "losing fields" })[sort] ?? sort;
const batch = 50, openAtFirst = 3, longDiff = 400, shortDiff = 25, mostBranches = 12;

function fill(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.append(...children);
  return node;
}
const html = (tag, attributes = {}, ...children) => fill(document.createElement(tag), attributes, children);
const svg = (tag, attributes = {}, ...children) => fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
const plural = (n, noun) => `${n} ${noun}${n === 1 ? "" : "s"}`;
const gravest = (list) => sorts.find((sort) => list.some((o) => o.sort === sort)) ?? "unchanged";
const nameOf = (owner) => `${owner.kind} ${owner.name}`.trim();
const placeOf = (owner) => (owner.cluster ? `${nameOf(owner)} on ${owner.cluster}` : nameOf(owner));

for (const owner of owners) Object.assign(owner, { objects: [], children: [] });
for (const owner of owners) owners[owner.parent]?.children.push(owner);
for (const o of objects) owners[o.owner].objects.push(o);

// What the list shows.
const view = { among: objects, hidden: new Set(), matches: [], shown: 0 };
if (objects.some((o) => o.sort !== "routine")) view.hidden.add("routine");

function searchable(o) {
  return (o.text ??= [o.name, o.note, placeOf(owners[o.owner]), ...(o.details ?? []), data.diffs[o.diff]].join("\n").toLowerCase());
}

function refresh() {
  const words = $("#search").value.toLowerCase().split(/\s+/).filter(Boolean);
  const found = view.among.filter((o) => words.every((word) => searchable(o).includes(word)));
  view.matches = found.filter((o) => !view.hidden.has(o.sort));
  view.shown = 0;
  const filtered = found.length - view.matches.length;
  $("#count").textContent = `${view.matches.length} of ${plural(objects.length, "change")}.` + (filtered ? ` The filters hide ${filtered}.` : "");
  $("#objects").replaceChildren();
  showMore();
}

function showMore() {
  const next = view.matches.slice(view.shown, view.shown + batch);
  $("#objects").append(...next.map((o, i) => objectElement(o, view.shown + i < openAtFirst)));
  view.shown += next.length;
  $("#more").hidden = view.shown === view.matches.length;
}

function objectElement(o, early) {
  const summary = html("summary", {}, html("span", { class: `badge ${o.sort}` }, wording(o.sort)), html("b", {}, o.name),
    html("span", { class: "quiet" }, ` in ${placeOf(owners[o.owner])}`, o.note ? ` (${o.note})` : ""));
  if (o.details) summary.append(html("pre", {}, o.details.join("\n")));
  const element = html("details", { class: "object" }, summary);
  const build = () => {
    if (!element.open || element.children.length > 1) return;
    if (o.origins) {
      const links = o.origins.map((link) => (link.url ? html("a", { href: link.url }, link.text) : html("span", {}, link.text)));
      element.append(html("p", { class: "origins quiet" }, "Set at", ...links));
    }
    appendDiff(element, rowsOf(diff));
  };
  element.addEventListener("toggle", build);
  // Long diffs, and whole objects that come or go, would push the other changes out of view.
  const diff = data.diffs[o.diff], brief = diff.split("\n", shortDiff).length < shortDiff && !/^@@.* [-+]0,0 /.test(diff);
  element.open = view.matches.length === 1 || early && brief;
  build();
  return element;
}

// rowsOf sets the lines of a unified diff side by side. A row is a remark, or an old and a new line of which one may be absent.
function rowsOf(diff) {
  const rows = [];
  let from = 0, to = 0, unpaired = 0;
  for (const line of diff.split("\n")) {
    const hunk = /^@@ -(\d+)\S* \+(\d+)/.exec(line), text = line.slice(1);
    if (line[0] === "-") {
      rows.push({ old: { number: from++, text } });
      continue;
    }
    if (line[0] === "+") {
      (rows[unpaired++] ??= {}).next = { number: to++, text };
      continue;
    }
    if (hunk) {
      [from, to] = [Number(hunk[1]), Number(hunk[2])];
      if (rows.length) rows.push({ remark: "⋯" });
    } else if (line[0] === " ") {
      rows.push({ same: true, old: { number: from++, text }, next: { number: to++, text } });
    } else if (line) {
      rows.push({ remark: text.trim() });
    }
    unpaired = rows.length;
  }
  return rows;
}

// marked highlights the part of a line that differs from the line beside it.
function marked(text, other) {
  if (other === undefined) return [text];
  const [a, b] = [text, other].map((line) => line.match(/[\p{L}\p{N}]+|./gsu) ?? []);
  let start = 0, end = 0;
  while (start < a.length && a[start] === b[start]) start++;
  while (end < Math.min(a.length, b.length) - start && a.at(-1 - end) === b.at(-1 - end)) end++;
  return [a.slice(0, start).join(""), html("mark", {}, a.slice(start, a.length - end).join("")), a.slice(a.length - end).join("")];
}

function rowElement(row) {
  if (row.remark) return html("tr", {}, html("td", { class: "gap", colspan: 4 }, row.remark));
  const cells = (side, other, name) => side
    ? [html("td", { class: "number" }, side.number), html("td", { class: row.same ? "same" : name }, ...marked(side.text, row.same ? undefined : other?.text))]
    : [html("td", { class: "absent", colspan: 2 })];
  return html("tr", {}, ...cells(row.old, row.next, "old"), ...cells(row.next, row.old, "new"));
}

function appendDiff(element, rows) {
  const body = html("tbody"), rest = html("button", { type: "button" });
  const extend = () => {
    body.append(...rows.splice(0, longDiff).map(rowElement));
    rest.textContent = `Show more of the ${plural(rows.length, "other line")}`;
    rest.hidden = rows.length === 0;
  };
  rest.addEventListener("click", extend);
  extend();
  const columns = ["number", "", "number", ""].map((name) => html("col", { class: name }));
  element.append(html("table", { "aria-label": "Before and after" }, html("colgroup", {}, ...columns), body), rest);
}

// The tree and the picture choose the objects that the list is among.
const choices = new Map();
function choose(list) {
  view.among = list;
  for (const [among, button] of choices) button.setAttribute("aria-pressed", among === list);
  refresh();
}

const tally = (list) => html("span", { class: `tally ${gravest(list)}`, title: `the gravest: ${wording(gravest(list))}` }, list.length);

function choice(name, list) {
  const button = html("button", { type: "button", "aria-pressed": list === view.among }, html("span", {}, name), tally(list));
  button.addEventListener("click", () => choose(list));
  choices.set(list, button);
  return button;
}

function drawTree() {
  const changed = owners.filter((owner) => owner.objects.length);
  const byCluster = Map.groupBy(objects, (o) => owners[o.owner].cluster);
  $("nav").append(choice("All changes", objects));
  for (const [cluster, members] of Map.groupBy(changed, (owner) => owner.cluster)) {
    const list = byCluster.get(cluster), group = html("details", {}, html("summary", {}, cluster || "Targets", tally(list)));
    const build = () => {
      if (!group.open || group.children.length > 1) return;
      if (cluster && members.length > 1 && byCluster.size > 1) group.append(choice("All of this cluster", list));
      for (const owner of members) group.append(choice(nameOf(owner), owner.objects));
    };
    group.addEventListener("toggle", build);
    group.open = changed.length <= 200 || byCluster.size === 1;
    build();
    $("nav").append(group);
  }
}

function drawFilters() {
  const bySort = Map.groupBy(objects, (o) => o.sort);
  for (const sort of sorts.filter((sort) => bySort.has(sort))) {
    const box = html("input", { type: "checkbox", name: sort });
    box.checked = !view.hidden.has(sort);
    box.addEventListener("change", () => {
      view.hidden[box.checked ? "delete" : "add"](sort);
      refresh();
    });
    $("#filters").append(html("label", { class: sort }, box, `${bySort.get(sort).length} ${wording(sort)}`));
  }
}

// drawPicture draws each owner to the right of the one that applies it, level with its first branch.
function drawPicture() {
  const width = 264, height = 52, across = width + 28, down = height + 8, picture = svg("svg", { role: "group", "aria-label": "Owners" });
  const fit = (text, most) => (text.length > most ? text.slice(0, most - 1) + "…" : text);
  // The end of a name or a path says the most.
  const fitName = (text, most) => (text.length > most ? "…" + text.slice(1 - most) : text);
  const below = (owner) => [...owner.objects, ...owner.children.flatMap(below)];
  let rows = 0, columns = 0;

  function box(column, above, name, detail, list) {
    const node = svg("g", { class: gravest(list), transform: `translate(${column * across + 1} ${rows * down + 1})` },
      svg("title", {}, `${name}: ${detail}`), svg("rect", { width, height, rx: 6 }),
      svg("text", { class: "quiet", x: 8, y: 14 }, fit(above, 42)), svg("text", { x: 8, y: 30 }, fitName(name, 36)),
      svg("text", { class: "quiet", x: 8, y: 45 }, fit(detail, 42)));
    if (list.length) {
      fill(node, { role: "button", tabindex: 0 }, []);
      node.addEventListener("click", () => choose(list));
      node.addEventListener("keydown", (event) => {
        if (event.key !== "Enter" && event.key !== " ") return;
        event.preventDefault();
        choose(list);
      });
    }
    columns = Math.max(columns, column + 1);
    picture.append(node);
  }

  function branches(list, column, parent) {
    const middle = () => rows * down + 1 + height / 2, from = middle();
    const edge = () => parent && picture.append(svg("path", { d: `M${column * across - 27} ${from}h14V${middle()}h14` }));
    for (const owner of list.slice(0, mostBranches)) {
      edge();
      const own = owner.objects, counts = Map.groupBy(own, (o) => o.sort);
      const detail = sorts.filter((sort) => counts.has(sort)).map((sort) => `${counts.get(sort).length} ${wording(sort)}`).join(", ");
      box(column, [owner.kind, owner.cluster].filter(Boolean).join(" on ") || "Target", owner.name, detail || "no change of its own", own);
      if (owner.children.length) branches(owner.children, column + 1, owner);
      else rows++;
    }
    if (list.length > mostBranches) {
      const others = list.slice(mostBranches).flatMap(below);
      edge();
      box(column, "", `and ${list.length - mostBranches} more`, plural(others.length, "change"), others);
      rows++;
    }
  }

  branches(owners.filter((owner) => owner.parent < 0), 0, null);
  $("#picture").append(fill(picture, { width: columns * across - 26, height: rows * down }, []));
  // Targets that nothing applies are all in the tree.
  $("#reach").open = columns > 1;
}

function step(by) {
  const current = document.activeElement.closest(".object");
  if (by > 0 && current && !current.nextElementSibling) showMore();
  const next = current ? current[by > 0 ? "nextElementSibling" : "previousElementSibling"] : $(".object");
  next?.firstElementChild.focus();
}

document.addEventListener("keydown", (event) => {
  if (event.ctrlKey || event.metaKey || event.altKey) return;
  const keys = event.target === $("#search") ? { Enter: () => step(1) } : { "/": () => $("#search").focus(), j: () => step(1), k: () => step(-1) };
  if (Object.hasOwn(keys, event.key)) {
    event.preventDefault();
    keys[event.key]();
  }
});

$("#theme").addEventListener("click", () => {
  const root = document.documentElement.dataset;
  const dark = root.theme ? root.theme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  root.theme = dark ? "light" : "dark";
});

if (objects.length) {
  $("#changes").hidden = false;
  $("#search").addEventListener("input", refresh);
  $("#more").addEventListener("click", showMore);
  new IntersectionObserver((entries) => entries.at(-1).isIntersecting && showMore()).observe($("#more"));
  drawTree();
  drawFilters();
  drawPicture();
  refresh();
}
