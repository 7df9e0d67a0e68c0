//! Following a list through all its pages.

use std::collections::HashSet;

use bailiwick_core::Digest;
use bailiwick_core::json::Json;
use bytes::Bytes;

use super::error::{Cause, Fault};
use super::{Upstream, message, peer};
use crate::wire::{METHOD_NOT_FOUND, Reply};

const MAX_PAGES: usize = 1000;
const MAX_ITEMS: usize = 100_000;
const MAX_BYTES: usize = 32 << 20;

pub(super) async fn every_page(
    upstream: &Upstream,
    method: &str,
    field: &str,
) -> Result<Vec<Bytes>, Fault> {
    let mut items = Vec::new();
    if !upstream.opener.link().await?.peer.offers(method) {
        return Ok(items);
    }
    let mut params = "{}".to_owned();
    let mut cursors = HashSet::new();
    let mut bytes = 0;
    for _ in 0..MAX_PAGES {
        let request = peer::own_request(method, &params);
        let page = match upstream.send(&request, None, None, &mut false).await? {
            Reply::Result(page) => page,
            Reply::Error(error) => {
                // Declaring resources does not oblige a server to have templates.
                let absent = message::error_code(&error) == Some(METHOD_NOT_FOUND);
                if absent && cursors.is_empty() {
                    return Ok(items);
                }
                return Err(Cause::refused(method, &error).into());
            }
        };
        bytes += page.len();
        if bytes > MAX_BYTES {
            return Err(Cause::LongList(MAX_BYTES >> 20, "MiB").into());
        }
        let members = message::object(&page);
        let listed = match members.get(field) {
            // Go writes an empty slice this way.
            Some(listed) if listed.is_null() => Some(Vec::new()),
            listed => listed.and_then(Json::as_array),
        };
        let listed = listed.ok_or(Cause::Protocol("a page of its list has no array of items"))?;
        if items.len() + listed.len() > MAX_ITEMS {
            return Err(Cause::LongList(MAX_ITEMS, "items").into());
        }
        let slice = |item: Json<'_>| page.slice_ref(item.text().as_bytes());
        items.extend(listed.into_iter().map(slice));
        let Some(cursor) = members.get("nextCursor").filter(|next| !next.is_null()) else {
            return Ok(items);
        };
        if !cursors.insert(Digest::of(cursor.text())) {
            return Err(Cause::Protocol("its list repeats a cursor").into());
        }
        params = format!(r#"{{"cursor":{}}}"#, cursor.text());
    }
    Err(Cause::LongList(MAX_PAGES, "pages").into())
}
