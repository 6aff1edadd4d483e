// Keeps the forecast in step with the split and the looks. Without this, a button does it.
const form = document.getElementById("review");
const forecast = document.getElementById("forecast");
let latest;

async function update() {
  latest?.abort();
  latest = new AbortController();
  const body = new URLSearchParams(new FormData(form));
  body.set("action", "forecast");
  forecast.classList.add("stale");
  try {
    const response = await fetch(location.href, { method: "POST", body, signal: latest.signal });
    if (!response.ok || response.redirected) return;
    forecast.innerHTML = await response.text();
    forecast.classList.remove("stale");
  } catch {
    // A later change took over, or the server is away: the figures stay greyed.
  }
}

if (forecast) {
  document.getElementById("terms").addEventListener("change", update);
  document.getElementById("update").addEventListener("click", (event) => {
    event.preventDefault();
    update();
  });
}

// Shows only the fields that the chosen metric has a use for. A hidden field is not sent.
for (const task of document.querySelectorAll(".task")) {
  const metric = task.querySelector("[name$=-metric]");
  const show = () => {
    for (const marked of task.querySelectorAll("[data-metrics]")) {
      const part = marked.closest("div");
      part.hidden = !marked.dataset.metrics.split(" ").includes(metric.value);
      for (const field of part.querySelectorAll("input, select")) field.disabled = part.hidden;
    }
  };
  metric.addEventListener("change", show);
  window.addEventListener("pageshow", show);
  show();
}
