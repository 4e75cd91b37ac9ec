const TEXT = "Ng can't pay $3.50! 👩‍👩‍👧🇸🇪🇳🇴 今日は晴れです。สวัสดีครับ नमस्ते. ";

export function main() {
  const segments = (granularity, text) => new Intl.Segmenter("en", { granularity }).segment(text);
  // The host gets a long text in windows, and one of these words is longer than a window.
  const long = `${TEXT.repeat(200)}${"x".repeat(5000)} \ud800${"🇸🇪".repeat(1500)}`;
  return {
    words: [...segments("word", TEXT)].filter(({ isWordLike }) => isWordLike).map(({ segment }) => segment),
    long: ["grapheme", "word", "sentence"].map((granularity) => {
      const starts = Array.from(segments(granularity, long), ({ index }) => index);
      const containing = segments(granularity, long).containing(9000).index;
      return [starts.length, starts.reduce((sum, start) => sum + start), containing];
    }),
  };
}
