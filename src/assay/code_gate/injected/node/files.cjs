// Reports which of the project's files this process writes.
const fs = require("node:fs");
const { syncBuiltinESMExports } = require("node:module");
const { emit, projectPath } = require("./plan.cjs");

// Each of these functions changes the files at these positions of its arguments.
const CHANGES = {
  appendFile: [0],
  copyFile: [1],
  createWriteStream: [0],
  rename: [0, 1],
  rm: [0],
  symlink: [1],
  truncate: [0],
  unlink: [0],
  writeFile: [0],
};
const reported = new Set();

function report(path) {
  if (typeof path !== "string" && !path?.href) return;
  const file = projectPath(String(path));
  if (!file || /^\.\.|node_modules\//.test(file) || reported.has(file)) return;
  reported.add(file);
  emit("OpenedFile", { file, use: "written" });
}

function watch(holder, name, positions) {
  if (!holder[name]) return;
  holder[name] = new Proxy(holder[name], {
    apply(original, self, given) {
      try {
        for (const position of positions) report(given[position]);
      } catch {
        // The test has mocked something that reporting needs. Its own call still goes ahead.
      }
      return Reflect.apply(original, self, given);
    },
  });
}

for (const [name, positions] of Object.entries(CHANGES)) {
  watch(fs, name, positions);
  watch(fs, `${name}Sync`, positions);
  watch(fs.promises, name, positions);
}
syncBuiltinESMExports();
