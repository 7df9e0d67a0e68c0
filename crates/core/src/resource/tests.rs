use super::*;

fn resource(text: &str) -> Resource {
    text.parse()
        .unwrap_or_else(|error| panic!("{text}: {error}"))
}

fn filled(template: &str, value: &str) -> Result<String, ResourceError> {
    let vocabulary = &Vocabulary::default();
    let context = Context {
        directory: Some("/w"),
        home: Some("/h"),
        files: None,
        vocabulary,
    };
    let template: Template = template.parse()?;
    Ok(template.resolve(&|_| Some(value), &context)?.to_string())
}

#[test]
fn containment_goes_by_whole_segments() {
    for (outer, inner, expected) in [
        ("file:/share/**", "file:/share/a", true),
        ("file:/share/**", "file:/share", true),
        ("file:/share/**", "file:/share-old/a", false),
        ("file:/share/**", "file:/share/../a", false),
        ("file:/share/*", "file:/share/.hidden", true),
        ("file:/share/*", "file:/share/a/b", false),
        ("file:/share/*", "file:/share/**", false),
        ("file:**/.env", "file:/a/b/.env", true),
        ("file:/a/**/*.md", "file:/a/b/*x.md", true),
        (r"file:/a/\*", "file:/a/b", false),
        (
            "https://*.acme.example/**",
            "https://docs.acme.example/a",
            true,
        ),
        (
            "https://*.acme.example/**",
            "https://a.b.acme.example/",
            false,
        ),
        ("https://**.acme.example/**", "https://acme.example/", true),
        (
            "https://acme.example/**",
            "https://acme.example.evil.example/",
            false,
        ),
        (
            "https://acme.example/**",
            "https://acme.example:8443/",
            false,
        ),
        (
            "https://acme.example:*/**",
            "https://acme.example:8443/",
            true,
        ),
        ("https://acme.example/**", "http://acme.example/", false),
        ("mail:*@acme.example", "mail:Ops@ACME.example", true),
        ("mail:*@acme.example", "mail:ops@sub.acme.example", false),
        ("mail:*", "mail:ops@sub.acme.example", true),
        ("ticket:*", "note:1", false),
    ] {
        assert_eq!(
            resource(outer).contains(&resource(inner)),
            expected,
            "{outer} ⊇ {inner}"
        );
    }
}

#[test]
fn every_spelling_is_one_resource() {
    for (a, b) in [
        (
            "https://acme.example/a",
            "HTTPS://ACME.Example.:443//%61/#top",
        ),
        ("https://bücher.example/", "https://xn--bcher-kva.example"),
        ("http://127.0.0.1/", "http://0x7f.1/"),
        ("http://127.0.0.1/", "http://[::ffff:127.0.0.1]/"),
        ("http://[::1]:81/", "http://[0:0::0001]:81"),
        ("file:/a/caf\u{e9}", "file:/a/./b/../cafe\u{301}/"),
    ] {
        assert_eq!(resource(a), resource(b));
        assert_eq!(resource(&resource(b).to_string()), resource(a));
    }
}

#[test]
fn forms_that_parsers_disagree_on_are_refused() {
    for url in [
        "https://good.example@evil.example/",
        r"https://good.example\@evil.example/",
        "https://good.example/a/..%2Fb",
        "https://good.example/a/..;/b",
        "https://good.example/%00",
        "https://good%2eexample/",
        "ftp://good.example/",
    ] {
        assert!(filled("url:{u}", url).is_err(), "{url}");
    }
    for address in [
        "\"a@evil.example\"@acme.example",
        "a%evil.example@acme.example",
        "a@b@c",
    ] {
        assert!(filled("mail:{m}", address).is_err(), "{address}");
    }
}

#[test]
fn a_value_is_a_literal_that_stays_in_its_place() {
    assert_eq!(filled("file:{p}", "a/**").unwrap(), r"file:/w/a/\*\*");
    assert_eq!(filled("file:{p}/**", "~/a").unwrap(), "file:/h/a/**");
    assert_eq!(filled("ticket:{id}", "*").unwrap(), r"ticket:\*");
    assert_eq!(
        filled("https://a.example/t/{id}", "1?x#").unwrap(),
        "https://a.example/t/1%3Fx%23"
    );
    for (template, value) in [
        ("file:./reports/{name}/**", ".."),
        ("file:./reports/{name}.md", "../x"),
        ("file:./reports/{name}/**", ""),
        ("file:{p}", "a\0"),
        ("repo:{owner}/site", "a/b"),
        ("https://{team}.acme.example/", "evil.example/"),
        ("mail:{user}@acme.example", "a@evil.example,b"),
    ] {
        assert!(filled(template, value).is_err(), "{template} with {value}");
    }
}

#[test]
fn a_recipient_field_yields_every_address() {
    let field = r#""Ops, EU" <ops@acme.example>; b@acme.example, "#;
    assert_eq!(
        mailboxes(field).unwrap(),
        ["ops@acme.example", "b@acme.example"]
    );
    assert!(mailboxes(r#""x@evil.example," <ops@acme.example>"#).is_err());
    assert!(mailboxes("ops@acme.example\r\nBcc: x@evil.example").is_err());
}

#[test]
fn an_intersection_lies_within_both() {
    let both = |a, b| {
        resource(a)
            .intersection(&resource(b))
            .map(|both| both.to_string())
    };
    assert_eq!(
        both("file:/w/**/*.md", "file:/w/data/**").unwrap(),
        "file:/w/data/**/*.md"
    );
    assert_eq!(
        both("file:/w/**", "file:/w/data/**").unwrap(),
        "file:/w/data/**"
    );
    assert_eq!(both("file:/w/a/**", "file:/w/data/**"), None);
}
