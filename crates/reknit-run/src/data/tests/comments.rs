use super::*;

/// The dispatches of all the runs.
fn runs(source: &str) -> Vec<Step> {
    match Test::parse(source).unwrap() {
        Test::Runs(runs) => runs.into_iter().flat_map(|run| run.steps).collect(),
        errors => panic!("{errors:?}"),
    }
}

/// Checks the last run as if its kernel did nothing.
fn verdict(layout: Layout, source: &str) -> String {
    let (interface, run) = (kernel(layout), runs(source).pop().unwrap());
    let mut buffers = Buffers::default();
    let checked = run.dispatch(&interface, &buffers, Path::new("")).and_then(|dispatch| {
        buffers.keep(&run, &interface, dispatch);
        run.check(&buffers, Path::new(""))
    });
    checked.map_or_else(|error| error.to_string(), |()| "ok".into())
}

#[test]
fn runs_have_options_and_continue() {
    let source = "// run the loop twice\r\n\
                  // run: --entry k --groups=2,3\r\n\
                  //   --subgroup-size 4 x=1,\r\n\
                  // 2, 3\r\n\
                  // expect: x =\r\n\
                  //   1 2\r\n\
                  //   3\r\n\
                  // Prose again.\r\n\
                  //   Indented prose.";
    let [run] = &runs(source)[..] else { panic!() };
    assert_eq!((run.line, run.entry.as_deref(), run.subgroup_size), (2, Some("k"), Some(4)));
    assert_eq!(run.groups, Some([2, 3, 1]));
    assert_eq!(verdict(numbers(Scalar::U32), source), "ok");
    assert_eq!(runs("kernel k() {}"), []);
}

#[test]
fn then_is_a_directive_only_after_a_run_and_before_arguments() {
    let run = "// run: x=1\n// expect: x = 1\n";
    for (comment, count) in [
        ("then:", 2),
        ("then: --groups 2", 2),
        ("then: x=2", 2),
        ("then: x = 2, as above", 1),
        ("then: the sum is doubled", 1),
    ] {
        assert_eq!(runs(&format!("{run}// {comment}")).len(), count, "{comment}");
    }
    assert_eq!(runs(&format!("// then: x=2\n{run}")).len(), 1);
    assert_eq!(runs("// run: x=1\n// then:\n// expect: x = 1").len(), 2);
    assert!(Test::parse("// run: x=1\n// then:").is_err());
}

#[test]
fn results_are_compared() {
    for (lines, result) in [
        ("expect: x = 7, 0, 1000, nan", "ok"),
        ("expect: x ~ 7, 0.00009, 1000.09, nan", "ok"),
        ("expect: x = 7, 0, 1000.01, nan", "line 2: x[0].at.y is 1000.0, expected 1000.01"),
        ("expect: x ~ 7, 0, 1000, 0", "line 2: x[0].at.z is NaN, expected 0.0"),
        ("expect: x ~ 7, 0, inf, nan", "line 2: x[0].at.y is 1000.0, expected inf"),
        ("tolerance: 0.5\n// expect: x ~ 8, 0.5, 900, nan", "line 3: x[0].id is 7, expected 8"),
        ("expect: x = zeros:2", "line 2: `x` has 1 elements, but 2 are expected"),
        ("expect: y = 1", "line 2: `k` has no `&mut` buffer `y`; it has `x`"),
    ] {
        assert_eq!(verdict(particles(), &format!("// run: x=7,-0,1000,nan\n// {lines}")), result);
    }
    says(verdict(numbers(Scalar::I32), "// run: x=iota:9\n// expect: x = zeros:9"), "and 4 more");
}

#[test]
fn errors_are_listed() {
    let Ok(Test::Errors(errors)) = Test::parse("\nlet x = y; // error: unknown `y`") else {
        panic!()
    };
    assert_eq!(errors, [ExpectedError { line: 2, text: "unknown `y`".into() }]);
}

#[test]
fn a_malformed_comment_is_an_error() {
    for (source, message) in [
        ("// run: x=1", "line 1: no `// expect:` follows"),
        ("// expect: x = 1", "line 1: no `// run:` comes before"),
        ("// run:\n// expect: x 1", "line 2: write `NAME = values`"),
        ("// run:\n// expect x = 1", "line 2: a directive starts with exactly `// expect:`"),
        ("// run:\n// exepct: x = 1", "exactly `// expect:`"),
        ("/// run: x=1", "exactly `// run:`"),
        ("// RUN: --groups 2", "exactly `// run:`"),
        ("// run: --group 2", "`--group` is not --entry"),
        ("// run: --entry", "`--entry` needs a value"),
        ("// run: --groups 1 --groups 2", "given twice"),
        ("// run: --subgroup-size 0", "1 to 128"),
        ("// run: x=\"@a b", "not closed"),
        ("// run: x=1,", "nothing follows the last comma"),
        ("// tolerance: wide", "a number such as"),
        ("// run:\n// expect: x ~ 1\n// tolerance: 1", "line 3: no `~` expectation follows"),
        ("// error:", "nothing follows the colon"),
        ("// run:\n// expect: x = 1\n// error: no", "line 3: a file with runs must compile"),
    ] {
        says(Test::parse(source).unwrap_err(), message);
    }
}
