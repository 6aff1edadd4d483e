// Draws the board's chart or a team's. plotly.js is large, so it is fetched after the page is read.
// vendor/plotly holds its "basic" bundle: the full one adds an inline style for maps, which the site forbids.
(() => {
  const plotlyAddress = document.currentScript.dataset.plotly;
  const chart = document.querySelector(".chart");
  const LEADERS = 5;
  const BUSIEST = 4;
  const SYMBOLS = ["circle", "square", "diamond", "triangle-up"];

  const css = (name) => getComputedStyle(document.documentElement).getPropertyValue(name).trim();
  const teamColour = (index) => css(`--team-${index}`);
  const pluck = (items, key) => items.map((item) => item[key]);
  const isNarrow = () => chart.clientWidth < 640;

  // plotly reads tags in names and hover text, so users' text goes in as entities.
  const plain = (text) => text.replace(/[&<>%]/g, (mark) => `&#${mark.charCodeAt(0)};`);
  const wrapped = (text) => (text.match(/\S.{0,44}(?=\s|$)|\S{45}/gu) ?? []).map(plain).join("<br>");
  const shortened = (name) => ([...name].length > 22 ? `${[...name].slice(0, 21).join("")}…` : name);
  const hover = (...lines) => lines.filter(Boolean).join("<br>");

  function attempts(points, colour, name = "", symbol = SYMBOLS[0]) {
    return {
      x: pluck(points, "x"),
      y: pluck(points, "y"),
      mode: "lines+markers",
      cliponaxis: false,
      line: { color: colour, width: 1.5 },
      marker: { color: colour, symbol, size: points.map((point) => (point.ranked ? 10 : 5)), opacity: 1, line: { width: 0 } },
      hoverinfo: "text",
      hovertext: points.map((point) => hover(
        wrapped(name), // not bold: plotly would set an inline style, which the site forbids
        `Attempt ${point.x}${point.ranked ? ", ranked" : ""}`,
        `Validation score ${point.text}`,
        wrapped(point.note),
      )),
    };
  }

  function boardTraces({ teams }) {
    // The legend names the leaders and the teams that looked most. Leaders are drawn in front.
    const busiest = teams.slice(LEADERS).toSorted((a, b) => b.points.length - a.points.length);
    const named = new Set([...teams.slice(0, LEADERS), ...busiest.slice(0, BUSIEST)]);
    // There are fewer colours than teams, so named teams that share one differ in their symbol.
    const symbolOf = (team) => {
      const alike = [...named].filter((other) => other.colour === team.colour);
      return SYMBOLS[alike.indexOf(team)] ?? SYMBOLS[0];
    };
    return teams.map((team, place) => ({
      ...attempts(team.points, teamColour(team.colour), team.name, symbolOf(team)),
      name: plain(shortened(team.name)),
      legendrank: place,
      showlegend: named.has(team),
      opacity: named.has(team) ? 1 : 0.3,
    })).reverse();
  }

  function storyTraces({ points, refusals, colour, board, test }) {
    const x = pluck(points, "x");
    const all = [...x, ...pluck(refusals, "x")];
    const across = [Math.min(...all) - 0.4, Math.max(...all) + 0.4];
    const line = (name, y, style, at = x) => ({ name, x: at, y, mode: "lines", line: style, hoverinfo: "skip" });
    const level = (name, figure, style) => figure && line(`${name} ${figure.text}`, [figure.y, figure.y], style, across);
    const ends = (side) => points.map((point) => point.interval[side]);
    const scores = { ...attempts(points, teamColour(colour)), name: "Validation score", legendrank: 1 };
    const several = points.length > 1;
    if (!several) {
      const [{ y, interval: [low, high] }] = points;
      scores.error_y = { array: [high - y], arrayminus: [y - low], color: teamColour(colour), thickness: 1 };
    }
    return [
      several && {
        ...line("95% noise band", [...ends(1), ...ends(0).reverse()], { width: 0 }, [...x, ...[...x].reverse()]),
        fill: "toself",
        fillcolor: `${teamColour(colour)}26`,
      },
      several && line("Best so far", pluck(points, "best"), { color: css("--ink"), width: 1.2, shape: "hv" }),
      several && line("Luck alone", pluck(points, "luck"), { color: css("--faint"), width: 1.8, dash: "dot" }),
      level("Board score", board, { color: css("--accent"), width: 2, dash: "dash" }),
      level(chart.dataset.reserveTitle, test, { color: css("--good"), width: 2.5 }),
      scores,
      refusals.length && {
        name: "Refused",
        x: pluck(refusals, "x"),
        y: refusals.map(() => 0.035),
        yaxis: "y2", // a refusal has no score, so it sits on the floor
        mode: "markers",
        marker: { symbol: "x", size: 9, color: css("--bad") },
        hoverinfo: "text",
        hovertext: refusals.map((each) => hover(`Attempt ${each.x} was refused:`, plain(each.reason), wrapped(each.note))),
      },
    ].filter(Boolean);
  }

  function layout(data, traces) {
    const axis = { gridcolor: css("--line"), zeroline: false, automargin: true, fixedrange: isNarrow() };
    const last = Math.max(...traces.map((trace) => Math.max(...trace.x)));
    // If all scores are equal, plotly would draw the axis from one below them to one above.
    const points = data.teams?.flatMap((team) => team.points) ?? [];
    const isFlat = new Set(pluck(points, "y")).size === 1;
    const beside = data.teams && !isNarrow();
    return {
      paper_bgcolor: "transparent",
      plot_bgcolor: "transparent",
      font: { color: css("--faint"), family: getComputedStyle(chart).fontFamily, size: 12 },
      margin: { t: 10, r: 10, b: 45, l: 50 },
      xaxis: { ...axis, title: { text: "Attempt" }, showgrid: false, ...(last < 12 && { dtick: 1, range: [0.5, Math.floor(last) + 0.5] }) },
      yaxis: { ...axis, title: { text: plain(data.title), standoff: 10 }, ...(isFlat && { range: points[0].interval }) },
      yaxis2: { overlaying: "y", range: [0, 1], visible: false, fixedrange: true },
      showlegend: true,
      legend: beside ? {} : { orientation: "h", x: 0, y: 1.02, yanchor: "bottom" },
      hovermode: "closest",
      hoverlabel: { bgcolor: css("--surface"), bordercolor: css("--line"), font: { color: css("--ink") }, align: "left" },
    };
  }

  function draw(data) {
    const traces = data.teams ? boardTraces(data) : storyTraces(data);
    Plotly.react(chart, traces, layout(data, traces), {
      responsive: true, displayModeBar: false, showSendToCloud: false, showTips: false,
    });
  }

  async function readData() {
    if (chart.dataset.story) return JSON.parse(document.getElementById(chart.dataset.story).textContent);
    return (await fetch(chart.dataset.board)).json();
  }

  function loadPlotly() {
    return new Promise((onload, onerror) => {
      document.head.append(Object.assign(document.createElement("script"), { src: plotlyAddress, onload, onerror }));
    });
  }

  async function start() {
    const [data] = await Promise.all([readData(), loadPlotly()]);
    for (const note of document.querySelectorAll("[data-if-thinned]")) note.hidden = !data.thinned;
    draw(data);
    matchMedia("(prefers-color-scheme: dark)").addEventListener("change", () => draw(data));
  }

  // The table is the same for every reader, so their own row is marked here.
  const own = document.querySelector("[data-own-team]")?.dataset.ownTeam;
  document.querySelector(`tr[data-team="${own}"]`)?.classList.add("mine");

  if (chart) {
    addEventListener("load", () => start().catch(() => {
      chart.textContent = "The chart could not be loaded. Reload the page to try again.";
    }));
  }
})();
