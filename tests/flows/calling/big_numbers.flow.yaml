value:
  modules:
    - { id: a, value: { type: rawscript, language: python3, content: 'def main(): return {"id": 2**63 + 1}' } }
    - id: b
      value:
        type: rawscript
        language: python3
        content: "def main(x): return str(x)"
        input_transforms: { x: { type: javascript, expr: results.a.id } }
