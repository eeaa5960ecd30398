use super::*;

fn jobs(text: &str) -> Result<Vec<Job>, SweepError> {
    read(text, &|name| Cipher::from_reference(name).map_err(|error| error.to_string()))
}

fn names(text: &str) -> Vec<String> {
    jobs(text).unwrap().iter().map(Job::name).collect()
}

#[test]
fn a_grid_has_every_point_once_and_further_grids_take_what_they_leave_out() {
    let text = "ciphers = 'speck32'\nrounds = ['5..6', 5]\nseeds = 3\n[[grid]]\nparameters.alpha = [7, 8]\n\
                [[grid]]\nciphers = ['simon32']\nrounds = 9\ndifferences = ['search', '(0, 1)']";
    let expected = [
        "speck32/64, 5 rounds, difference 0x0040/0000, seed 3",
        "speck32/64, 6 rounds, difference 0x0040/0000, seed 3",
        "speck32/64 with alpha = 8, 5 rounds, difference 0x0040/0000, seed 3",
        "speck32/64 with alpha = 8, 6 rounds, difference 0x0040/0000, seed 3",
        "simon32/64, 9 rounds, seed 3",
        "simon32/64, 9 rounds, difference 0x0000/0001, seed 3",
    ];
    assert_eq!(Vec::from_iter(jobs(text).unwrap().iter().map(Job::to_string)), expected);

    let top = "ciphers = 'speck32'\nrounds = 5\nparameters.alpha = 8\nrecipe.samples = 1000\n";
    let own = "parameters.beta = 3\nrecipe.batch = 50";
    assert_eq!(names(&format!("{top}[[grid]]\n{own}")), names(&format!("{top}{own}")));
    assert_eq!(names(&format!("{top}[[grid]]\nscreen = '1m'")), names("ciphers = 'speck32,alpha=8'\nscreen = '1m'"));
}

#[test]
fn a_jobs_name_follows_what_it_computes_and_not_how_that_is_written() {
    let plain = names("ciphers = ['speck32/64']\nrounds = [5]");
    assert_eq!(names("cipher = 'SPECK32'\nrounds = '4..5'\ndifference = '(0x40, 0)'\nseed = 0")[1..], plain);
    for change in [
        "seeds = 1",
        "recipe.samples = 1e5",
        "recipe = 'gohr'",
        "recipe.setting.inputs = 'raw'",
        "key_differences = '1'",
    ] {
        assert_ne!(names(&format!("ciphers = ['speck32/64']\nrounds = [5]\n{change}")), plain, "{change}");
    }
}

#[test]
fn mistakes_are_named_before_anything_runs() {
    for (text, named) in [
        ("round = 5", "unknown field `round`"),
        ("seeds = 1", "either `rounds"),
        ("rounds = [5, 23]", "from 1 to 22"),
        ("rounds = []", "empty list"),
        ("rounds = '8..5'", "a range such as"),
        ("rounds = 5\ndifferences = [0x40, 0]", "in quotes"),
        ("rounds = 5\nparameters.gamma = 1", "no parameter \"gamma\""),
        ("rounds = 5\nseeds = '0..99999999999'", "over 10000 jobs"),
        ("rounds = '1..20'\nseeds = '0..999'", "over 10000 jobs"),
        ("rounds = 5\nrecipe.setting.rounds = 6", "the grid gives"),
        ("rounds = 5\nrecipe.setting.key_difference = '1'", "the grid gives"),
        ("rounds = 5\nparameters.alpha = 7\n[[grid]]\nciphers = 'speck32,alpha=8'", "set both"),
        ("rounds = 5\nrecipe.batch = 1", "batch is 1"),
        ("rounds = 5\nrecipe = 'mine.toml'", "no built-in recipe \"mine.toml\""),
        ("screen = '5'", "no time"),
    ] {
        let message = jobs(&format!("ciphers = 'speck32'\n{text}")).unwrap_err().to_string();
        assert!(message.contains(named), "{message}");
    }
}
