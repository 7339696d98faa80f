"use strict";

/** Finding a state, and showing its actions. Names only ever become text nodes. */
(() => {
  const STATES = 15, ACTIONS = 6;

  function make(tag, properties, ...children) {
    const element = Object.assign(document.createElement(tag), properties);
    element.append(...children);
    return element;
  }

  /** A column has a heading, a function from a row to its cell, and perhaps a class. */
  function table(columns, rows, classOf = () => "") {
    const head = make("tr", {}, ...columns.map(([heading, , className = ""]) => make("th", { scope: "col", className }, heading)));
    const body = rows.map((row) => make("tr", { className: classOf(row) },
      ...columns.map(([, cell, className = ""]) => {
        const element = make("td", { className }, ...[cell(row) ?? "-"].flat());
        element.classList.toggle("long", element.textContent.length > 24);
        return element;
      })));
    return make("div", { className: "scroll", tabIndex: 0 }, make("table", {}, make("thead", {}, head), make("tbody", {}, ...body)));
  }

  async function read(text) {
    const data = { page: {}, state: [], action: [], next: [], chance: [] };
    for (const [of, heading, cells] of await Promise.all(text.split(" ").map(unpack))) {
      if (of === "page") data.page[heading] = cells.split("\t");
      else data[of].push([heading, cells.split("\t")]);
    }
    return data;
  }

  const plain = (text) => text.normalize("NFKC").toLowerCase().replace(/\s*([=,])\s*/g, "$1").trim();

  /** The very name; or else the values alone, in order; or else every state that has all the terms. */
  function search(names, plainNames, typed) {
    const query = plain(typed), terms = query.split(/[,\s]+/).filter(Boolean);
    const variables = plainNames[0].split(",").map((part) => part.split("=")[0]);
    const spelt = variables.map((variable, at) => `${variable}=${terms[at]}`).join(",");
    const wanted = terms.length === variables.length ? [query, spelt] : [query];
    const exact = [names.indexOf(typed), ...wanted.map((one) => plainNames.indexOf(one))].find((at) => at >= 0);
    if (exact !== undefined) return [exact];
    const tests = terms.map((term) => (/.=./.test(term) ? `,${term},` : term));
    return [...plainNames.keys()].filter((at) => tests.every((test) => `,${plainNames[at]},`.includes(test)));
  }

  async function start(box) {
    const [field, stageField] = box.querySelectorAll("input");
    const found = box.querySelector(".found"), shown = box.querySelector(".shown");
    const data = await read(box.dataset.parts), page = data.page, names = page.states, plainNames = names.map(plain);
    const first = [0];
    for (const kept of page.kept ?? []) first.push(first.at(-1) + Number(kept));
    let stage, layer;

    function link(state) {
      if (state >= names.length) return page.beyond[state - names.length];
      return make("button", { type: "button", onclick() { field.value = names[state]; show(); field.focus(); } }, names[state]);
    }

    const cell = (state) => (layer < 0 ? -1 : layer * names.length + state);
    const decides = () => page.codes && (layer >= 0 || page.allCodes);
    const action = (state) => page.actions.at(page.allCodes?.[stage * names.length + state] ?? page.codes[cell(state)]);

    function states(rows) {
      const figures = data.state.map(([heading, cells]) => [heading, (state) => cells[cell(state)], "number"]);
      return table([["state", link], figures[0], ...(decides() ? [["action", action]] : []), ...figures.slice(1)], rows);
    }

    function ahead(state, row) {
      return data.next.flatMap(([, steps], rank) => {
        const chance = data.chance[rank][1][row];
        return chance === "0" ? [] : [make("div", {}, link(state + Number(steps[row])), ` ${chance}%`)];
      });
    }

    function actions(state, most) {
      const [low, high] = [first[cell(state)], first[cell(state) + 1]];
      if (!(low < high)) return [];
      const kept = Array.from({ length: high - low }, (_, at) => low + at), left = page.offered[cell(state)] - kept.length;
      const isTaken = (row) => page.codes && page.taken[row] !== "0", rows = kept.filter((row, at) => at < most || isTaken(row));
      const name = (row) => page.actions[page.options[row]] + ({ 0: "", 100: " ✓" }[page.taken[row]] ?? ` (${page.taken[row]}%)`);
      const columns = data.action.map(([heading, cells]) => [heading, (row) => cells[row], "number"]);
      if (page.codes) columns.unshift(["action", name]);
      if (data.next.length) columns.push(["most likely next", (row) => ahead(state, row)]);
      const note = "Each row takes its action once, and keeps to the policy afterwards. Regret is how much worse that is than the best"
        + ` row. The policy's own choice is bold.${left ? ` ${left.toLocaleString("en")} worse actions are left out.` : ""}`;
      const listed = table(columns, rows, (row) => (isTaken(row) ? "taken" : ""));
      listed.classList.add("actions");
      return [listed, ...more(rows.length, kept.length), ...(page.codes ? [make("p", { className: "quiet" }, note)] : [])];
    }

    function more(count, all) {
      const onclick = () => { show(count + 100); [...shown.querySelectorAll(".scroll")].at(-1).focus(); };
      return count < all ? [make("button", { type: "button", onclick }, `Show more of the ${all.toLocaleString("en")}`)] : [];
    }

    function show(most) {
      if (stageField && !stageField.validity.valid) {
        found.textContent = `The stages run from 0 to ${stageField.max}.`;
        return shown.replaceChildren();
      }
      stage = Number(stageField?.value ?? 0);
      layer = page.stages.indexOf(String(stage));
      const matches = search(names, plainNames, field.value), when = stageField ? ` at stage ${stage}` : "";
      const nearest = page.stages.reduce((best, one) => (Math.abs(one - stage) < Math.abs(best - stage) ? one : best));
      found.textContent = (matches.length === 1 ? `In ${names[matches[0]]}${when}${decides() ? `, the action is ${action(matches[0])}.` : ":"}`
        : matches.length ? `${matches.length.toLocaleString("en")} states match${when}. Choose one to see its actions.`
        : `No state matches. They are named like ${field.defaultValue}.`)
        + (layer < 0 ? ` The page has no figures for this stage: the nearest that has them is ${nearest}.` : "");
      const rows = matches.slice(0, most ?? STATES);
      shown.replaceChildren(
        ...(rows.length ? [states(rows), ...more(rows.length, matches.length)] : []),
        ...(matches.length === 1 ? actions(matches[0], most ?? ACTIONS) : []),
      );
    }

    box.addEventListener("input", () => show());
    show();
    box.hidden = false;
  }

  document.querySelectorAll(".lookup").forEach(start);
})();
