export async function main(base) {
  try {
    await fetch(`${base}/bytes/${33 * 2 ** 20}`);
  } catch (error) {
    throw new Error("the download failed", { cause: error });
  }
}
