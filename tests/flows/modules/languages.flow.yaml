value:
  modules:
    - id: all
      value:
        type: branchall
        branches:
          - modules:
              - { id: bun, value: { type: rawscript, language: bun, content: "export const main = (): number => 1" } }
          - modules:
              - { id: deno, value: { type: rawscript, language: deno, content: "export const main = (): number => 1" } }
          - modules:
              - id: nativets
                value: { type: rawscript, language: nativets, content: "export const main = (): number => 1" }
          - modules:
              - id: bunnative
                value: { type: rawscript, language: bunnative, content: "export const main = (): number => 1" }
