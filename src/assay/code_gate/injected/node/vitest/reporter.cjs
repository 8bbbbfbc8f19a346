// Reports each test to Assay. It runs in vitest's main process, where the code under test is not loaded.
const { existsSync } = require("node:fs");
const path = require("node:path");
const causeOf = require("../causes.cjs");
const { textOf } = require("../expect/places.cjs");
const { emit, plan, projectPath } = require("../plan.cjs");
const { FALSIFIED, brief, idOf, reportLoaded } = require("../results.cjs");
const { unfinishedMark } = require("./marks.cjs");

const describe = (error) => brief(error?.message ? `${error.name ?? "Error"}: ${error.message}` : error);

// `blocked` is the error of a suite above it, whose tests vitest calls skipped.
function outcomeOf(test, blocked) {
  const state = test.result?.state;
  const error = test.result?.errors?.[0];
  if (state === "fail") return ["failed", describe(error), causeOf(`${describe(error)}\n${error?.stack}`)];
  if (state === "pass" && test.fails) return ["expected_failure"];
  if (state === "pass") return existsSync(unfinishedMark(test)) ? ["failed", FALSIFIED] : ["passed"];
  if (blocked && test.mode !== "todo") return ["failed", blocked];
  return [state, test.mode].some((value) => value === "skip" || value === "todo") ? ["skipped"] : ["not_run"];
}

module.exports = class Reporter {
  #vitest;
  #reported = new Set();

  constructor(vitest) {
    this.#vitest = vitest;
    emit("Entered", { file: "." });
  }

  onTaskUpdate(packs) {
    for (const [id, result] of packs) {
      const task = this.#vitest.state.idMap.get(id);
      if (task?.filepath && !task.meta?.typecheck && ["pass", "fail"].includes(result?.state)) this.#report(task);
    }
  }

  crashed(error) {
    console.error(error);
    emit("Broken", { file: ".", detail: describe(error) });
  }

  finish() {
    const { config, projects, state } = this.#vitest;
    for (const file of state.getFiles()) this.#report(file);
    const [error] = config.dangerouslyIgnoreUnhandledErrors ? [] : state.getUnhandledErrors();
    if (error) emit("Broken", { file: ".", detail: describe(error) });
    const graphs = projects.flatMap((project) => {
      const server = project.vite ?? project.server;
      return Object.values(server.environments ?? [server]).map((environment) => environment.moduleGraph);
    });
    reportLoaded(graphs.flatMap((graph) => [...graph.fileToModulesMap.keys()].filter(path.isAbsolute)));
    if (plan.learns_reach) require("./reach.cjs").finish(graphs);
    emit("Left", { file: "." });
  }

  #report(root) {
    const key = `${root.id} ${Boolean(root.meta?.typecheck)}`;
    if (this.#reported.has(key)) return;
    this.#reported.add(key);
    const file = projectPath(root.filepath);
    const inline = !plan.frozen.includes(file) && textOf(file).includes("import.meta.vitest");
    const visit = (task, names, blocked) => {
      if (task.type !== "suite") {
        const [status, detail, cause] = outcomeOf(task, blocked);
        const line = task.location?.line ?? 0;
        return emit("Result", { id: idOf(file, names), file, line, status, detail, cause, inline });
      }
      const error = task.result?.errors?.[0] && describe(task.result.errors[0]);
      if (error) emit("Broken", { file, detail: error, inline });
      else if (names.length && !task.tasks.length) emit("Result", { id: idOf(file, names), file, status: "skipped", inline });
      for (const child of task.tasks) visit(child, [...names, child.name], error || blocked);
    };
    visit(root, [], "");
  }
};
