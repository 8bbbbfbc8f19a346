// Shows `action` the arguments of each call of a function, before the call. It does nothing if there is no such function.
module.exports = function tap(holder, name, action) {
  if (!holder?.[name]) return;
  holder[name] = new Proxy(holder[name], {
    apply(original, self, given) {
      try {
        action(...given);
      } catch {
        // The test has mocked something that the action needs. Its own call still goes ahead.
      }
      return Reflect.apply(original, self, given);
    },
  });
};
