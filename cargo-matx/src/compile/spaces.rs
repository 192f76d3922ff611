//! A check of the finished PTX: no address is taken to be in another memory than it came from.
//!
//! `cvta.SPACE` makes an address generic, and `cvta.to.SPACE` takes it back. The GPU checks neither,
//! and faults at the access if the two spaces differ.

use std::collections::{HashMap, HashSet};

use anyhow::{Result, ensure};

pub fn check(ptx: &str) -> Result<()> {
    // Each function numbers its registers afresh, and ends with a brace at the start of a line.
    ptx.split("\n}").filter(|function| function.contains("cvta.to.")).try_for_each(check_function)
}

fn check_function(code: &str) -> Result<()> {
    let (mut unvisited, mut copies, mut taken_back) =
        (Vec::new(), HashMap::<_, Vec<_>>::new(), Vec::new());
    let mut assignments = HashMap::<_, u32>::new();
    for line in code.lines() {
        let words = line
            .split([' ', '\t', ',', ';'])
            .filter(|word| !word.is_empty() && !word.starts_with('@'));
        let words: Vec<_> = words.collect();
        let [operation, result, ref operands @ ..] = words[..] else { continue };
        // A vector of results is in braces.
        let more = operands.iter().position(|word| result.starts_with('{') && word.ends_with('}'));
        for result in &words[1..2 + more.map_or(0, |last| last + 1)] {
            *assignments.entry(result.trim_matches(['{', '}'])).or_default() += 1;
        }
        let sources = match (&operation.split('.').collect::<Vec<_>>()[..], operands) {
            (["cvta", "to", space, _], [address]) => {
                taken_back.push((*address, *space));
                continue;
            }
            (["cvta", space, _], _) => {
                unvisited.push((result, *space));
                continue;
            }
            (["mov", _], [_]) => operands,
            (["selp", _], [_, _, _]) => &operands[..2],
            // An address comes before its offset.
            (["add", _], [_, _]) => &operands[..1],
            _ => continue,
        };
        sources.iter().for_each(|&source| copies.entry(source).or_default().push(result));
    }
    let mut seen = HashSet::new();
    while let Some((register, space)) = unvisited.pop() {
        // One that is assigned in several places may hold an address in each space in turn.
        if assignments.get(register) != Some(&1) || !seen.insert((register, space)) {
            continue;
        }
        for (_, other) in taken_back.iter().filter(|(address, _)| *address == register) {
            ensure!(
                *other == space,
                "{register} is an address in .{space}, and is used in .{other}"
            );
        }
        unvisited.extend(copies.get(register).into_iter().flatten().map(|&copy| (copy, space)));
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::check;

    #[test]
    fn an_address_goes_back_only_to_its_own_space() {
        let code = |from: &str, to: &str| {
            format!(
                "\tcvta.{from}.u64 \t%rd2, %rd1;\n\tadd.s64 \t%rd3, %rd2, 16;\n\
                 \tselp.b64 \t%rd5, %rd4, %rd3, %p1;\n\tcvta.to.{to}.u64 \t%rd6, %rd5;\n"
            )
        };
        assert!(check(&code("local", "local")).is_ok());
        assert!(
            check(&format!("{}}}\n{}", code("local", "local"), code("global", "global"))).is_ok()
        );
        let error = check(&code("param", "local")).unwrap_err().to_string();
        assert_eq!(error, "%rd5 is an address in .param, and is used in .local");
        assert!(check(&code("global", "local")).is_err());
        let reused = code("global", "local") + "\tld.local.v2.b64 \t{%rd9, %rd2}, [%rd8];\n";
        assert!(check(&reused).is_ok());
    }
}
