//! Counts as people type them.

/// Such as `5000`, `5_000`, `1e7`, `2.5e6` or `2^20`.
pub fn read_count(text: &str) -> Result<u64, String> {
    /// Every whole number up to here is exact as an f64.
    const MOST: f64 = 1e15;
    let digits = text.replace('_', "");
    let value = match digits.split_once('^') {
        Some((base, power)) => base.parse().ok().zip(power.parse().ok()).map(|(base, power)| f64::powi(base, power)),
        // In much of the world, 5.000 is five thousand.
        None if digits.contains('.') && !digits.contains(['e', 'E']) => None,
        None => digits.parse().ok(),
    };
    let whole = value.filter(|value| value.fract() == 0.0 && (0.0..=MOST).contains(value));
    whole.map(|value| value as u64).ok_or(format!("write a whole number up to {MOST:e}, such as 5000, 1e7 or 2^20"))
}
