enum Colour {
  Red,
  Green,
}
enum Size {
  Large = "large",
}

class Point {
  constructor(
    private x: number,
    readonly y: number,
  ) {}

  length(): number {
    return Math.hypot(this.x, this.y);
  }
}

export function main() {
  return [Colour.Green, Colour[1], Size.Large satisfies string, new Point(3, 4).length()];
}
