// Answers SQL over a trace with Perfetto's own trace processor, in its WebAssembly build.
// usage: node perfetto_query.js FOLDER_OF_engine_bundle.js TRACE SQL...
// Prints a JSON array with the rows of each query. Integers come as strings where a double would round them.
'use strict';
const fs = require('fs');
const path = require('path');
const vm = require('vm');

const [bundleFolder, tracePath, ...queries] = process.argv.slice(2);

// The bundle expects to be a web worker that fetches its module.
function loadEngine() {
  const read = (url) => fs.readFileSync(path.join(bundleFolder, path.basename(url)));
  Object.assign(globalThis, {
    self: globalThis,
    location: {href: 'file:///engine'},
    importScripts() {},
    fetch: async (url) => new Response(read(url), {headers: {'content-type': 'application/wasm'}}),
    XMLHttpRequest: class {
      open(method, url) { this.url = url; }
      send() {
        Object.assign(this, {response: read(this.url), status: 200});
        if (this.onload) this.onload();
      }
    },
  });
  vm.runInThisContext(read('engine_bundle.js').toString());
}

function varint(value) {
  const bytes = [];
  for (; value >= 128; value = Math.floor(value / 128)) bytes.push(value % 128 | 128);
  return Buffer.from([...bytes, value]);
}
const numberField = (field, value) => Buffer.concat([varint(field * 8), varint(value)]);
const bytesField = (field, bytes) => Buffer.concat([varint(field * 8 + 2), varint(bytes.length), bytes]);

function takeVarint(bytes, cursor) {
  let value = BigInt(0);
  for (let shift = BigInt(0); ; shift += BigInt(7)) {
    const byte = bytes[cursor.at++];
    value |= BigInt(byte & 127) << shift;
    if (byte < 128) return value;
  }
}

// Returns a function that lists the values of a field.
function decode(bytes) {
  const fields = new Map();
  for (const cursor = {at: 0}; cursor.at < bytes.length;) {
    const key = Number(takeVarint(bytes, cursor));
    let value = key % 8 === 0 || key % 8 === 2 ? takeVarint(bytes, cursor) : null;
    if (key % 8 !== 0) {
      const length = key % 8 === 2 ? Number(value) : key % 8 === 1 ? 8 : 4;
      value = bytes.subarray(cursor.at, cursor.at += length);
    }
    if (!fields.has(key >> 3)) fields.set(key >> 3, []);
    fields.get(key >> 3).push(value);
  }
  return (field) => fields.get(field) || [];
}

function cellsOf(batch) {
  const [kinds, integers, reals, strings] = [1, 2, 3, 5].map((field) => Buffer.concat(batch(field)));
  const texts = strings.toString().split('\0');
  const cursor = {at: 0, real: 0, text: 0};
  return Array.from(kinds, (kind) => {
    if (kind === 3) return reals.readDoubleLE(8 * cursor.real++);
    if (kind === 4) return texts[cursor.text++];
    if (kind !== 2) return null;
    const integer = BigInt.asIntN(64, takeVarint(integers, cursor));
    return Number.isSafeInteger(Number(integer)) ? Number(integer) : integer.toString();
  });
}

class TraceProcessor {
  constructor() {
    this.sequence = 0;
    this.port = {postMessage: (bytes) => this.replies.push(Buffer.from(bytes))};
    globalThis.onmessage({data: this.port});
  }

  request(method, body = Buffer.alloc(0)) {
    this.replies = [];
    const message = Buffer.concat([numberField(1, this.sequence++), numberField(2, method), body]);
    this.port.onmessage({data: new Uint8Array(bytesField(1, message))});
    return decode(Buffer.concat(this.replies))(1).map(decode);
  }

  load(trace) {
    for (const result of this.request(1, bytesField(101, trace))[0](201).map(decode)) {
      if (result(2).length > 0) throw new Error(`cannot parse the trace: ${result(2)}`);
    }
    this.request(2);
  }

  query(sql) {
    const results = this.request(3, bytesField(103, bytesField(1, Buffer.from(sql))))
        .map((reply) => decode(reply(203)[0]));
    const errors = results.flatMap((result) => result(2)).join('');
    if (errors) throw new Error(`${sql}: ${errors}`);
    const width = results[0](1).length;
    const cells = results.flatMap((result) => result(3).map(decode).flatMap(cellsOf));
    return Array.from({length: cells.length / width}, (_, row) => cells.slice(row * width, (row + 1) * width));
  }
}

loadEngine();
// The module is ready once the event loop has nothing left to do.
process.once('beforeExit', () => {
  const processor = new TraceProcessor();
  processor.load(fs.readFileSync(tracePath));
  process.stdout.write(`\n${JSON.stringify(queries.map((sql) => processor.query(sql)))}\n`);
});
