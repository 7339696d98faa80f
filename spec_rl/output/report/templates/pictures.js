"use strict";

/** Draws every chart, one after another so that the page stays usable, and again when the page's width changes. */
(() => {
  const main = document.querySelector("main"), drawn = new Map();
  let width = main.clientWidth, queue = Promise.resolve();

  async function draw(element) {
    const chart = await unpack(element.dataset.chart), choosers = element.previousElementSibling;
    const earlier = drawn.get(element);
    for (const param of earlier ? chart.params ?? [] : []) if (param.bind) param.value = earlier.view.signal(param.name);
    earlier?.finalize();
    choosers.replaceChildren();
    chart.width = Math.min(chart.width, width);
    // `ast` interprets expressions, since the page may not evaluate text as code.
    const options = { mode: "vega-lite", renderer: "svg", actions: false, ast: true, bind: choosers };
    drawn.set(element, await vegaEmbed(element, chart, options));
    element.dataset.drawn = width;
  }

  function drawAll() {
    for (const element of document.querySelectorAll(".chart")) {
      queue = queue.then(() => element.dataset.drawn == width || draw(element)).catch(console.error);
    }
  }

  // A slice that is chosen for one picture is chosen for the spec's others.
  main.addEventListener("change", ({ target, isTrusted }) => {
    if (!isTrusted || !target.matches(".choosers select")) return;
    for (const other of target.closest("article").querySelectorAll(".choosers select")) {
      const option = [...other.options].find((one) => one.text === target.selectedOptions[0].text);
      if (other === target || !option || other.previousSibling.textContent !== target.previousSibling.textContent) continue;
      option.selected = true;
      other.dispatchEvent(new Event("change"));
    }
  });

  new ResizeObserver(() => {
    if (!matchMedia("print").matches && main.clientWidth) width = main.clientWidth;
    drawAll();
  }).observe(main);
})();
