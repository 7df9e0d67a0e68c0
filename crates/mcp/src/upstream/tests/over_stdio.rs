use std::process::Stdio;

use super::*;

/// A legacy server. `ON_PROBE` stands for what it does about `server/discover`.
const SERVER: &str = r#"
echo 'starting up'
cancelled=0
while read -r line; do
  id=${line#*\"id\":}; id=${id%%,*}
  reply() { printf '{"result":%s,"id":%s}\n' "$1" "$id"; }
  case $line in
    *server/discover*) ON_PROBE;;
    *'"initialize"'*) reply '{"protocolVersion":"2025-06-18","capabilities":{"tools":{}},"serverInfo":{"name":"sh","version":"1"}}';;
    *notifications/cancelled*) cancelled=$((cancelled + 1));;
    *tools/list*cursor*) reply '{"tools":[{"name":"b"}]}';;
    *tools/list*) reply '{"tools":[{"name":"a"}],"nextCursor":""}';;
    *tools/loop*) reply '{"tools":[],"nextCursor":"again"}';;
    *'"change"'*) echo '{"method":"notifications/tools/list_changed"}'; reply '{}';;
    *'"count"'*'}}') reply "{\"cancelled\":$cancelled}";;
    *'"nap"'*) reply '{}'; sleep 0.3;;
    *'"flood"'*) head -c 70000000 /dev/zero; echo;;
    *'"die"'*) printf 'out of \033 luck\n' >&2; exit;;
  esac
done"#;

fn shell(on_probe: &str) -> Transport {
    let script = SERVER.replace("ON_PROBE", on_probe);
    Transport::Stdio(Box::new(move || {
        let script = script.clone();
        Box::pin(async move {
            let mut child = tokio::process::Command::new("sh")
                .args(["-c", &script])
                .stdin(Stdio::piped())
                .stdout(Stdio::piped())
                .stderr(Stdio::piped())
                .kill_on_drop(true)
                .spawn()?;
            Ok(Pipes {
                stdin: child.stdin.take().unwrap(),
                stdout: child.stdout.take().unwrap(),
                stderr: child.stderr.take().unwrap(),
                guard: Box::new(child),
            })
        })
    }))
}

fn polite() -> (Upstream, broadcast::Receiver<List>) {
    let refuse = r#"echo "{\"id\":$id,\"error\":{\"code\":-32601}}""#;
    connect(shell(refuse), PATIENT)
}

#[tokio::test]
async fn a_legacy_server_may_exit_or_stay_silent_when_probed() {
    for on_probe in ["exit", ":"] {
        let (upstream, _) = connect(shell(on_probe), PATIENT);
        assert!(upstream.tools().await.unwrap().get("b").is_some());
        assert_eq!(upstream.server_version().as_deref(), Some("sh 1"));
    }
}

#[tokio::test]
async fn tools_are_kept_until_they_change() {
    let (upstream, mut changed) = polite();
    let tools = upstream.tools().await.unwrap();
    assert!(Arc::ptr_eq(&tools, &upstream.tools().await.unwrap()));
    ask(&upstream, "change", "{}").await.unwrap();
    assert_eq!(changed.try_recv(), Ok(List::Tools));
    assert!(!Arc::ptr_eq(&tools, &upstream.tools().await.unwrap()));
}

#[tokio::test]
async fn a_list_is_empty_if_not_offered_and_an_error_if_endless() {
    let (upstream, _) = polite();
    let prompts = upstream.list("prompts/list", "prompts").await;
    assert!(prompts.unwrap().is_empty());
    let error = upstream.list("tools/loop", "tools").await.unwrap_err();
    assert!(error.to_string().contains("repeats a cursor"));
}

#[tokio::test]
async fn a_dead_server_is_quoted_and_restarted() {
    let (upstream, _) = polite();
    let error = ask(&upstream, "die", "{}").await.unwrap_err();
    let expected = r"server `mock` exited after printing: out of \u{1b} luck";
    assert_eq!((&*error.to_string(), error.was_sent()), (expected, true));
    assert!(ask(&upstream, "count", "{}").await.is_ok());
}

#[tokio::test]
async fn lines_stay_whole_through_cancellation_and_line_breaks() {
    let (upstream, _) = polite();
    ask(&upstream, "nap", "{}").await.unwrap();
    abandon(&upstream, &format!(r#"{{"a":"{}"}}"#, "x".repeat(100_000))).await;
    let count = ask(&upstream, "count", "{\"a\":[\r\n]}").await;
    assert_eq!(count.unwrap(), result(r#"{"cancelled":1}"#));
}

#[tokio::test]
async fn an_oversized_message_is_an_error_and_the_next_call_works() {
    let (upstream, _) = polite();
    let error = ask(&upstream, "flood", "{}").await.unwrap_err();
    assert!(error.to_string().contains("64 MiB"), "{error}");
    assert!(ask(&upstream, "count", "{}").await.is_ok());
}
