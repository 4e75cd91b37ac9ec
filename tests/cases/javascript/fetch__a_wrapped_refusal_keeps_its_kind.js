export async function main(base) {
  try {
    await (await fetch(`${base}/bytes/${33 * 2 ** 20}`)).bytes();
  } catch (error) {
    throw new Error("the download failed", { cause: error });
  }
}
