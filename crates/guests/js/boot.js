// Evaluated once, as a script, when the interpreter starts. Its value is called with the natives.

/** @type {Boot} */ (
  (call, ask, fill, wait, runJobs, evaluate, input, onlyDeclares, plan, plainJson, loosen, halt, register, zlib) => {
    const [LOOKUP, LOG_FILE] = [0, 2];
    globalThis.__natives = {
      call, ask, fill, wait, runJobs, evaluate, input, onlyDeclares, plan, plainJson, loosen, halt, zlib,
    };
    import("stepbox:core/main.js").then(
      ({ enter, trackRejection }) => {
        register(enter, trackRejection);
        call(call(LOOKUP, 0, 0, "succeed"));
      },
      (error) => call(call(LOOKUP, 0, 0, "write"), LOG_FILE, 0, `${error}\n${error.stack}`),
    );
    runJobs();
    delete globalThis.__natives;
  }
);
