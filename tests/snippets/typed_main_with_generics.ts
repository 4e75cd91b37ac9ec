interface Employee {
  name: string;
  team: 'eng' | 'ops';
  salary: number;
}

function groupBy<T, K extends PropertyKey>(items: readonly T[], key: (item: T) => K): Record<K, T[]> {
  const groups = {} as Record<K, T[]>;
  for (const item of items) (groups[key(item)] ??= []).push(item);
  return groups;
}

function main(): void {
  const staff: Employee[] = [
    { name: 'Ada', team: 'eng', salary: 130_000 },
    { name: 'Lin', team: 'ops', salary: 90_000 },
    { name: 'Sam', team: 'eng', salary: 105_000 },
  ];
  for (const [team, members] of Object.entries(groupBy(staff, (e) => e.team))) {
    console.log(team, members.reduce((sum, e) => sum + e.salary, 0) / members.length);
  }
}

main();
