import _ from "lodash";
import Papa from "papaparse";
import { v4, v5, v7, validate } from "uuid";

export function main() {
  const { data } = Papa.parse('city,count\n"Oslo, NO",2\nBern,3\nBern,4', { header: true, dynamicTyping: true });
  const totals = _.mapValues(_.groupBy(data, "city"), (rows) => _.sumBy(rows, "count"));
  return {
    csv: Papa.unparse(_.toPairs(totals)),
    text: _.template("<%= name %>!")({ name: _.camelCase("déjà vu") }),
    ids: [validate(v4()), validate(v7()), v5("a.example", v5.DNS)],
  };
}
