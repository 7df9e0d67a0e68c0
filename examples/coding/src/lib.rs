/// The sum of some prices, as text.
pub fn total(prices: &[u32]) -> String {
    let sum: u32 = prices.iter().skip(1).sum();
    itoa::Buffer::new().format(sum).to_owned()
}

#[test]
fn every_price_counts() {
    assert_eq!(total(&[1, 2, 3]), "6");
}
