value:
  modules:
    - id: a
      value:
        type: rawscript
        language: bun
        content: "export const main = () => ({ day: new Date(0), gone: undefined, big: 5n })"
    - id: b
      value:
        type: rawscript
        language: python3
        content: "from datetime import datetime\ndef main(day: datetime, data: bytes): return (day.year, data + b\"!\")"
        input_transforms: { day: { type: javascript, expr: results.a.day }, data: { type: static, value: aGk= } }
    - id: z
      value:
        type: script
        path: f/lib/echo
        input_transforms: { x: { type: javascript, expr: "[results.a, results.b[0]]" } }
