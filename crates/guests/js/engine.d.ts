// What QuickJS-ng has beyond the language.

declare function queueMicrotask(callback: () => void): void;
declare function atob(base64: string): string;
declare function btoa(binary: string): string;

declare class DOMException extends Error {
  constructor(message?: string, name?: string);
}
