//! The ledger belongs to the process, so this test has a binary to itself.

use emberwood_data::{Budget, Phase};

#[test]
fn automatic_budgets_see_what_every_other_fit_holds() {
    let (first, second, explicit) =
        (Budget::shared_host(Some(1000)), Budget::shared_host(Some(1000)), Budget::host(5000));
    let lease = |budget: &Budget, bytes| budget.lease(bytes, Phase::Setup, "a test");
    let held = (lease(&first, 600).unwrap(), lease(&explicit, 100).unwrap());
    assert_eq!([first.used(), second.used(), second.free(), explicit.free()], [600, 0, 300, 4900]);
    // The allowance steers spilling and paging. Only the machine's own memory refuses.
    assert!(lease(&second, 301).is_ok() && lease(&second, second.available() as usize + 1).is_err());
    drop(held);
    assert_eq!([first.used(), second.free(), explicit.free()], [0, 1000, 5000]);
}
