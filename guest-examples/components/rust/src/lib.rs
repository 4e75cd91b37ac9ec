//! Adds up an order, with the rate of VAT from a variable of the workspace.

use stepbox::host::variables;

wit_bindgen::generate!({ world: "total", generate_all });

struct Step;

impl Guest for Step {
    fn main(lines: Vec<OrderLine>) -> Result<Totals, String> {
        if lines.is_empty() {
            return Err("the order has no lines".to_owned());
        }
        let rate = variables::get("f/shop/vat_percent").map_err(|error| error.message)?;
        let percent: u8 = rate.parse().map_err(|_| format!("the rate of VAT is not a whole percentage: {rate}"))?;

        let net: u128 = lines.iter().map(|line| u128::from(line.units) * u128::from(line.unit_cents)).sum();
        let vat = (net * u128::from(percent) + 50) / 100;
        let cents = |amount| u64::try_from(amount).map_err(|_| "the order is too large");
        Ok(Totals { net_cents: cents(net)?, gross_cents: cents(net + vat)? })
    }
}

export!(Step);
