//! The formatter: its properties on written and random programs, and its likeness to rustfmt.

use std::io::Write;
use std::process::{Command, Stdio};

use fastrand::Rng;
use reknit::pipeline::{self, Goal};
use reknit_run::data::Test;
use reknit_syntax::Sources;
use reknit_tests::random::Sample;
use reknit_tests::shared_rust;
use reknit_tests::typed::Typed;

use crate::consumers::suite_sources;

/// The formatter itself checks that no word and no comment is lost.
fn format(source: &str) -> String {
    let formatted = std::panic::catch_unwind(|| {
        let mut sources = Sources::default();
        reknit_fmt::format("k.rk", source, &mut sources)
            .map_err(|errors| sources.render(&errors, Default::default()))
    });
    formatted.unwrap_or_else(|_| panic!("{source}")).unwrap_or_else(|errors| panic!("{errors}"))
}

fn written_rust() -> Vec<String> {
    let files = std::fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/rust")).unwrap();
    files.map(|file| std::fs::read_to_string(file.unwrap().path()).unwrap()).collect()
}

/// The source with other white space, and with a comment before about one token in `rarity`.
fn disturbed(source: &str, rarity: usize, rng: &mut Rng) -> String {
    let mut sources = Sources::default();
    let file = sources.add("k.rk", source.as_bytes()).unwrap();
    let (mut text, mut end) = (String::new(), 0);
    for (number, (_, span)) in reknit_syntax::tokens(&sources, file).enumerate() {
        let gap = &source[end..span.start as usize];
        let follows_bracket = text.ends_with(['(', '[', '{', ','])
            || sources.text(span).starts_with([')', ']', '}', ',']);
        text += gap;
        if (!gap.is_empty() || follows_bracket) && rng.usize(..rarity) == 0 {
            text += &match rng.u8(..5) {
                0 => format!(" /* {number} */ "),
                1 => format!(" // {number}\n"),
                2 => format!("\n\n\n/// {number}\n"),
                3 => format!(" /* {number}\n  more */ "),
                _ => "\n\t ".into(),
            };
        }
        text += sources.text(span);
        end = span.end as usize;
    }
    text + &source[end..]
}

fn module(source: &str) -> Option<Vec<u32>> {
    let result = pipeline::compile("k.rk", source.as_bytes(), &Default::default(), Goal::Spirv);
    result.ok().map(|program| program.words)
}

#[test]
fn it_is_stable_and_keeps_the_module_with_comments_anywhere() {
    let kernel = "#[workgroup(1)] kernel main(input: &[u32], out: &mut [u32]) { run(input, out); }";
    let rust = written_rust()
        .into_iter()
        .chain((0..15).map(shared_rust::seeded))
        .map(|source| source + kernel);
    let random =
        (0..60).flat_map(|seed| [Typed::seeded(seed).source, Sample::new(seed).to_test_file()]);
    let mut rng = Rng::with_seed(1);
    let mut compiled = 0;
    for source in suite_sources().into_iter().map(|(_, source)| source).chain(rust).chain(random) {
        let expected = module(&source);
        compiled += usize::from(expected.is_some());
        for rarity in [usize::MAX, 60, 6] {
            let once = format(&disturbed(&source, rarity, &mut rng));
            let twice = format(&once);
            let changed = once.lines().zip(twice.lines()).position(|(a, b)| a != b).unwrap_or(0);
            let near = |text: &str| {
                text.lines().skip(changed.saturating_sub(3)).take(10).collect::<Vec<_>>().join("\n")
            };
            assert!(once == twice, "once:\n{}\ntwice:\n{}", near(&once), near(&twice));
            assert!(module(&once) == expected, "{once}");
        }
    }
    assert!(compiled > 200, "{compiled}");
}

#[test]
fn test_comments_keep_their_meaning() {
    let without_lines = |source: &str| {
        let described = format!("{:?}", Test::parse(source).unwrap());
        described
            .split("line: ")
            .map(|rest| rest.trim_start_matches(char::is_numeric))
            .collect::<String>()
    };
    let cramped = "kernel k(x: &mut [u32]) { // run: x=1,\n\t\t//2\n x[0]=3;;} // expect: x =\n//   3, 2\n\n\n\n//   prose";
    for source in suite_sources().into_iter().map(|(_, source)| source).chain([cramped.into()]) {
        assert_eq!(without_lines(&format(&source)), without_lines(&source));
    }
}

fn rustfmt(source: &str) -> String {
    // An empty file of settings keeps the project's own out.
    let settings = tempfile::NamedTempFile::new().unwrap();
    let mut command = Command::new("rustfmt");
    command.args(["--edition", "2024", "--config-path"]).arg(settings.path());
    let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    child.stdin.take().unwrap().write_all(source.as_bytes()).unwrap();
    let output = child.wait_with_output().unwrap();
    assert!(output.status.success());
    String::from_utf8(output.stdout).unwrap()
}

#[test]
fn written_programs_come_out_as_from_rustfmt() {
    for source in written_rust() {
        // Each statement on one line, where no comment prevents that.
        let mut joined = String::new();
        for line in source.lines() {
            let ends_line = line.contains("//") || line.is_empty() || line.ends_with([';', '}']);
            joined += &format!("{}{}", line.trim(), if ends_line { "\n" } else { " " });
        }
        assert_eq!(format(&joined), rustfmt(&joined));
    }
}

/// Their expressions nest until the lines are full, where rustfmt breaks even paths.
#[test]
fn random_programs_come_out_nearly_as_from_rustfmt() {
    let (mut all, mut same) = (0, 0);
    for source in (0..20).map(shared_rust::seeded) {
        let (ours, theirs) = (format(&source), rustfmt(&source));
        let ours: Vec<&str> = ours.split(";\n").collect();
        all += theirs.split(";\n").count();
        same += theirs.split(";\n").filter(|statement| ours.contains(statement)).count();
    }
    assert!(same * 100 >= all * 98, "{same} of {all}");
}

#[test]
fn its_own_syntax_is_laid_out_in_the_same_spirit() {
    let written = "#![allow(unused)] import  \"a.rk\" ;override N:u32=4;kernel sum=reduce::<f32,Sum>;
        #[workgroup(64)]kernel k(#[binding(0,9)]x:&mut[f32],n:u32){shared s:[f32;N];
        par(gang,worker)for i in 0..n reduce(+:total,max:peak){#[uniform]if i>0{goto 'end}else #[uniform]if n>1{}}
        par for a_long_name in 0..some_matrix.rows*some_matrix.columns reduce(+:total,total_of_squares) reduce(max:peak){}
        'again:n=vec3<f32>(1.,2.,3.).x;let y='found:{break 'found 1};'end:}";
    let expected = "\
#![allow(unused)]
import \"a.rk\";
override N: u32 = 4;
kernel sum = reduce::<f32, Sum>;
#[workgroup(64)]
kernel k(#[binding(0, 9)] x: &mut [f32], n: u32) {
    shared s: [f32; N];
    par(gang, worker) for i in 0..n reduce(+: total, max: peak) {
        #[uniform]
        if i > 0 {
            goto 'end;
        } else #[uniform] if n > 1 {
        }
    }
    par for a_long_name in 0..some_matrix.rows * some_matrix.columns
        reduce(+: total, total_of_squares)
        reduce(max: peak)
    {}
    'again: n = vec3<f32>(1., 2., 3.).x;
    let y = 'found: { break 'found 1 };
    'end:
}
";
    assert_eq!(format(written), expected);
}

#[test]
fn deep_and_long_source_is_formatted_too() {
    for body in [
        format!("{}1{}", "f(".repeat(1500), ")".repeat(1500)),
        format!("{}1{}", "(1 + ".repeat(1500), ")".repeat(1500)),
        format!("{}1{}", "(".repeat(1500), " * 2 + 1)".repeat(1500)),
        format!("{}{}", "if a { ".repeat(900), "}".repeat(900)),
        format!("{}1{}", "a.b(|x| ".repeat(40), ")".repeat(40)),
        format!("1{}", " + 2 - 3".repeat(20_000)),
        format!("{}{{}}", "if a { b } else ".repeat(20_000)),
    ] {
        let once = format(&format!("fn f() {{ {body} }}"));
        assert!(once.starts_with("fn f() {\n") && format(&once) == once);
    }
}
