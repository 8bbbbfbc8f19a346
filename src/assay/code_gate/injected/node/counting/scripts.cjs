// Leads from a script that V8 ran back to the project's files, through a source map if the code was transformed.
const { SourceMap } = require("node:module");
const path = require("node:path");
const { fileURLToPath } = require("node:url");
const { plan, projectPath, readFileSync } = require("../plan.cjs");
const { sourceOf } = require("./counters.cjs");

const { parse } = JSON;
const TOKEN = /[\p{L}\d_$]+|["'`([{!-]/gu; // not closing brackets, which count as run after a block that did not
const MAP_COMMENT = /^\/\/[#@] sourceMappingURL=(\S+)\s*$/gm;
// Before 30, jest wraps a module after its map was made. So does vitest.
const WRAPPER = /^\(\{"Object\.<anonymous>":function\([^)]*\)\{|^'use strict';async \([^)]*\)=>\{\{/;
// Compilers turn an export into a getter, which runs even if the test only replaces that export.
const EXPORT_GETTER =
  /^(?:\(\)\s*=>|function\s*\w*\(\)|get\s*\(\))[\s{]*(?:try[\s{]*)?(?:return\s)?[\w$.[\]]+[\s;}]*(?:catch[\s{}]*)?$/;
const compiled = new Map(); // the text of each file, where the runner shows it
let usesDebugger = true;
let keptMap = () => undefined;

function read(file) {
  try {
    return readFileSync(path.resolve(plan.root, file), "utf8").replace(/^\uFEFF/, "");
  } catch {
    return undefined;
  }
}

const filesWithMaps = new Map();

// A file with a map is build output, and may stand for other files.
function hasMap(file) {
  if (!filesWithMaps.has(file)) filesWithMaps.set(file, read(file)?.includes("sourceMappingURL=") ?? false);
  return filesWithMaps.get(file);
}

// Returns the project's file that a URL or path names, or "" for a dependency and for anything else.
function fileOf(url) {
  if (/[\\/]node_modules[\\/]|\0/.test(url) || !(url.startsWith("file:///") || path.isAbsolute(url))) return "";
  const file = url.startsWith("file:") ? fileURLToPath(url) : path.resolve(url.replace(/\?.*/, ""));
  if (file.startsWith(plan.top + path.sep)) return projectPath(file);
  // In a copy, the links of a workspace still lead to the original.
  return file.startsWith(plan.original_top + path.sep) ? projectPath(plan.top + file.slice(plan.original_top.length)) : "";
}

// `locate` is given each token's line and column, counted from 0, and the text of the line. It returns where it was written.
function pointsIn(code, start, locate) {
  const points = [];
  let offset = start;
  for (const [line, row] of code.split("\n").entries()) {
    for (const { index } of row.startsWith("//#") ? [] : row.matchAll(TOKEN)) {
      const place = locate(line, index, row);
      if (place) points.push({ offset: offset + index, ...place });
    }
    offset += row.length + 1;
  }
  return points;
}

// Returns the script's map, and the folder from which that names its sources.
function mapOf(code, file) {
  const folder = path.resolve(plan.root, path.dirname(file));
  const kept = keptMap(path.resolve(plan.root, file));
  if (kept && WRAPPER.test(code)) return [parse(kept), folder];
  const url = [...code.matchAll(MAP_COMMENT)].at(-1)?.[1];
  if (!url) return [];
  if (url.startsWith("data:")) return [parse(Buffer.from(url.slice(url.indexOf(",") + 1), "base64").toString()), folder];
  const mapFile = path.resolve(folder, decodeURIComponent(url));
  const text = read(mapFile);
  return text ? [parse(text), path.dirname(mapFile)] : [];
}

function mappedPoints(code, payload, folder, own) {
  const files = payload.sources.map((source, index) => {
    const isUrl = source?.startsWith("file:");
    const named = fileOf(isUrl ? source : path.resolve(folder, payload.sourceRoot ?? "", source ?? ""));
    const text = named ? read(named) : undefined;
    if (text === undefined) return path.basename(source ?? "") === path.basename(own) ? own : "";
    const built = payload.sourcesContent?.[index]?.replace(/^\uFEFF/, "") ?? text;
    return named === own || built === text ? named : ""; // else the build is stale
  });
  const map = new SourceMap({ ...payload, sourceRoot: "", sources: files });
  const start = WRAPPER.exec(code)?.[0].length ?? 0;
  return pointsIn(code.slice(start), start, (line, column, row) => {
    const entry = map.findEntry(line, column);
    // esbuild maps a statement from the start of its indent.
    const isExact = entry.generatedLine === line && entry.originalSource && !row.slice(entry.generatedColumn, column).trim();
    return isExact && { file: entry.originalSource, line: entry.originalLine + 1, column: entry.originalColumn };
  });
}

// Returns the tokens of the script in order: the `offset` of each, and its `file`, `line` and `column` as written.
function pointsOf(code, file) {
  const written = read(file) ?? "";
  const asWritten = (line, column) => ({ file, line: line + 1, column });
  const [payload, folder] = mapOf(code, file);
  const mapped = payload?.sources ? mappedPoints(code, payload, folder, file) : [];
  if (mapped.length) return mapped;
  const body = written.replace(/^#!.*/, "");
  const start = code.indexOf(body);
  if (start >= 0) return pointsIn(body, start, asWritten);
  // Node strips types by putting spaces in their place.
  const isStripped = [...written.matchAll(/\n/g)].every(({ index }) => code[index] === "\n");
  return isStripped && written.includes("\n") ? pointsIn(code.slice(0, written.length), 0, asWritten) : [];
}

function firstPointFrom(points, offset) {
  let low = 0;
  for (let high = points.length; low < high; ) {
    const middle = (low + high) >> 1;
    if (points[middle].offset < offset) low = middle + 1;
    else high = middle;
  }
  return low;
}

class Script {
  #id;
  #code;
  #points;
  #written;

  constructor({ scriptId }, file) {
    this.#id = scriptId;
    this.file = file;
    this.#written = read(file) ?? "";
  }

  get code() {
    return (this.#code ??= usesDebugger ? sourceOf(this.#id) : (compiled.get(this.file) ?? this.#written));
  }

  // It is empty if a loader changed the code and left no map.
  get points() {
    return (this.#points ??= pointsOf(this.code, this.file));
  }

  pointsRun(functions) {
    const { points } = this;
    const ran = new Uint8Array(points.length);
    // Outer ranges come first, so the inner ones overrule them.
    for (const { startOffset, endOffset, count } of functions.flatMap(({ ranges }) => ranges)) {
      ran.fill(count ? 1 : 0, firstPointFrom(points, startOffset), firstPointFrom(points, endOffset));
    }
    return points.filter((_, index) => ran[index]);
  }

  // Returns the `file` and `line` of each line that ran.
  // A line with no token, as in a type or a long string, goes with the line above it.
  // That does not hold for build output, from which a bundler may have dropped whole functions.
  linesRun(functions) {
    const ran = this.pointsRun(functions);
    const { file } = this;
    if (!ran.length || this.points.some((point) => point.file !== file)) return ran;
    const withTokens = new Set(this.points.map(({ line }) => line));
    const numbers = new Set(ran.map(({ line }) => line));
    let hasRun = true;
    return this.#written.split("\n").flatMap((_, index) => {
      if (withTokens.has(index + 1)) hasRun = numbers.has(index + 1);
      return hasRun ? [{ file, line: index + 1 }] : [];
    });
  }

  // Returns the range of each function that ran, also of one that only went on after an `await`.
  functionsRun(functions) {
    const ran = functions.filter(({ ranges }) => ranges.some(({ count }) => count));
    return ran.filter((each) => !this.#isExportGetter(each)).map(({ ranges }) => ranges[0]);
  }

  // Returns the first token of each of these functions, unless it is the module itself.
  entries(ranges) {
    const { points } = this;
    return ranges.flatMap(({ startOffset, endOffset }) => {
      const first = firstPointFrom(points, startOffset);
      const count = firstPointFrom(points, endOffset) - first;
      return count && count < points.length ? [points[first]] : [];
    });
  }

  #isExportGetter({ functionName, ranges: [{ startOffset, endOffset }] }) {
    const text = endOffset - startOffset < 200 ? this.code.slice(startOffset, endOffset) : "";
    return EXPORT_GETTER.test(text) && (["", "get"].includes(functionName) || text.endsWith(functionName));
  }
}

const scripts = new Map();

// Yields each of the project's scripts in a reading, with the counts of its functions.
exports.projectScripts = function* (reading) {
  for (const counted of reading) {
    if (!scripts.has(counted.scriptId)) {
      const file = fileOf(counted.url);
      scripts.set(counted.scriptId, file && new Script(counted, file));
    }
    const script = scripts.get(counted.scriptId);
    if (script) yield [script, counted.functions];
  }
};

// For a runner that keeps the text of each map itself, and leaves no comment in the code.
exports.findMapsWith = (find) => (keptMap = find);
exports.withoutDebugger = () => (usesDebugger = false);
exports.noteCompiled = (file, code) => compiled.set(file, code);
exports.compiledFiles = () => [...compiled.keys()];
exports.forgetScripts = () => {
  scripts.clear();
  compiled.clear();
};
Object.assign(exports, { fileOf, hasMap, read });
