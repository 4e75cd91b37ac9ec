class ValidationError extends Error {
  field: string;

  constructor(field: string, message: string) {
    super(message);
    this.field = field;
  }
}

async function register(email: string): Promise<string> {
  if (!/^[^@\s]+@[^@\s]+$/.test(email)) throw new ValidationError('email', `invalid address: ${email}`);
  return email.toLowerCase();
}

(async function main(): Promise<void> {
  for (const email of ['Ada@Example.com', 'not-an-address', 'bob@example.com']) {
    console.log('registered', await register(email));
  }
})();
