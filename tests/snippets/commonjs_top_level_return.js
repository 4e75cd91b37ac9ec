const fs = require('fs');

const file = 'settings.json';
if (!fs.existsSync(file)) {
  fs.writeFileSync(file, JSON.stringify({ theme: 'dark', retries: 3 }, null, 2));
  console.log(`Created ${file} with defaults:`);
  console.log(fs.readFileSync(file, 'utf8'));
  return;
}

console.log('Settings already exist');
