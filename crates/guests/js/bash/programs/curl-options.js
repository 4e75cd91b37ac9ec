// The options of curl that we have.

import { optionParser } from "./options.js";

const REQUEST = `-X|--request= -H|--header= -A|--user-agent= -e|--referer= -b|--cookie= -u|--user= --oauth2-bearer=
  -d|--data-ascii|--data= --data-raw= --data-binary= --data-urlencode= --json= -F|--form= --form-string= -G|--get
  -T|--upload-file= -I|--head -r|--range= --url= --url-query= -g|--globoff`;
const TRANSFER = `-L|--location --max-redirs= -m|--max-time= --retry= --retry-delay= --retry-max-time=
  --retry-connrefused --retry-all-errors -k|--insecure --cacert=`;
const OUTPUT = `-o|--output= -O|--remote-name --create-dirs -D|--dump-header= -i|--show-headers|--include
  -w|--write-out= -f|--fail --fail-with-body -s|--silent -S|--show-error -v|--verbose`;
/** The host makes the connection, and there is no progress meter. */
const WITHOUT_EFFECT = `--connect-timeout= --compressed -#|--progress-bar --no-progress-meter -N|--no-buffer --basic
  --http1.1 --http2 --tlsv1.2 --proto= -4|--ipv4 -q|--disable --no-keepalive`;

export const parseCurlOptions = optionParser("curl", [REQUEST, TRANSFER, OUTPUT, WITHOUT_EFFECT].join(" "));
