// The functions that are written in jq. Each is parsed when it is first called.

const SOURCE = String.raw`
select(f): if f then . else empty end
map(f): [.[] | f]
map_values(f): .[] |= f
recurse(f): ., (f | recurse(f))
recurse(f; condition): recurse(f | select(condition))
recurse: recurse(.[]?)
values: select(. != null)
nulls: select(. == null)
booleans: select(type == "boolean")
numbers: select(type == "number")
strings: select(type == "string")
arrays: select(type == "array")
objects: select(type == "object")
iterables: select(type == "array" or type == "object")
scalars: select(type != "array" and type != "object")
error(message): message | error
env: $ENV
input: first(inputs, error("No more inputs"))
range($stop): range(0; $stop; 1)
range($start; $stop): range($start; $stop; 1)
first(f): label $found | f | ., break $found
last(f): reduce f as $item (null; $item)
limit($count; f): if $count > 0 then label $enough
  | foreach f as $item (0; . + 1; $item, if . >= $count then break $enough else empty end)
  elif $count == 0 then empty else f end
nth($at; f): first(foreach f as $item (-1; . + 1; select(. >= $at) | $item))
nth($at): .[$at]
first: .[0]
last: .[-1]
isempty(f): first((f | false), true)
until(done; step): if done then . else step | until(done; step) end
while(condition; step): select(condition) | ., (step | while(condition; step))
repeat(f): ., (f | repeat(f))
any(items; f): isempty(items | select(f)) | not
all(items; f): isempty(items | select(f | not))
any(f): any(.[]; f)
all(f): all(.[]; f)
any: any(.)
all: all(.)
add(items): [items] | add
in(container): . as $key | container | has($key)
inside(whole): . as $part | whole | contains($part)
IN(items): . as $item | any(items; . == $item)
IN(wanted; items): any(wanted; IN(items))
INDEX(rows; key): reduce rows as $row ({}; .[$row | key | tostring] = $row)
INDEX(key): INDEX(.[]; key)
index($part): indices($part) | .[0]
rindex($part): indices($part) | .[-1]
del(f): delpaths([path(f)])
paths: path(.[]? | ..)
paths(f): path(.[]? | .. | select(f))
leaf_paths: paths(scalars)
pick(f): . as $whole | reduce path(f) as $path (null; setpath($path; $whole | getpath($path)))
walk(f): if type == "object" then map_values(walk(f)) elif type == "array" then map(walk(f)) end | f
to_entries: [keys_unsorted[] as $key | {$key, value: .[$key]}]
from_entries: map({(.key // .k // .name // .Name // .K // .Key | tostring):
  (if has("value") then .value elif has("v") then .v else .Value end)}) | add // {}
with_entries(f): to_entries | map(f) | from_entries
flatten: flatten(1e9)
transpose: [range(map(length) | max // 0) as $column | map(.[$column])]
combinations: if length == 0 then [] else .[0][] as $head | [$head] + (.[1:] | combinations) end
combinations($count): [limit($count; repeat(.))] | combinations
sort_by(f): _groups(map([f])) | add // []
group_by(f): _groups(map([f]))
unique_by(f): group_by(f) | map(.[0])
min_by(f): sort_by(f) | .[0]
max_by(f): sort_by(f) | .[-1]
sort: _groups(.) | add // []
unique: _groups(.) | map(.[0])
min: sort | .[0]
max: sort | .[-1]
test($pattern; $flags): _matches($pattern; $flags) != []
match($pattern; $flags): _matches($pattern; $flags)[]
capture($pattern; $flags): match($pattern; $flags) | _named
scan($pattern; $flags): match($pattern; "g" + $flags)
  | if .captures == [] then .string else .captures | map(.string) end
scan($pattern): scan($pattern; null)
split($pattern; $flags): _between(_matches($pattern; "g" + $flags))
splits($pattern; $flags): split($pattern; $flags)[]
splits($pattern): splits($pattern; null)
sub($pattern; text; $flags): _matches($pattern; $flags) as $found | _between($found) as $rest
  | [$found[] | _named | [text]] as $texts | range($texts | map(length) | min // 1) as $choice
  | reduce range($found | length) as $at ($rest[0]; . + $texts[$at][$choice] + $rest[$at + 1])
sub($pattern; text): sub($pattern; text; null)
gsub($pattern; text; $flags): sub($pattern; text; "g" + $flags)
gsub($pattern; text): sub($pattern; text; "g")
_named: [.captures[] | select(.name) | {(.name): .string}] | add // {}
todate: strftime("%Y-%m-%dT%H:%M:%SZ")
todateiso8601: todate
fromdate: strptime("%Y-%m-%dT%H:%M:%SZ") | mktime
fromdateiso8601: fromdate
halt_error: halt_error(5)
debug(message): (message | debug | empty), .`;

/** The forms that take a pattern alone, or with its flags in an array. */
const WITHOUT_FLAGS = ["test", "match", "capture"].map(
  (name) => `${name}($pattern): ([$pattern] | flatten) as [$source, $flags] | ${name}($source; $flags)`,
);

/** By `name/arity`. */
export const PRELUDE = new Map(
  [...SOURCE.trim().split(/\n(?=\S)/), ...WITHOUT_FLAGS].map((line) => {
    const [, name, parameters] = /** @type {RegExpExecArray} */ (/^(\w+)(?:\((.*?)\))?:/.exec(line));
    return [`${name}/${parameters?.split(";").length ?? 0}`, line];
  }),
);
