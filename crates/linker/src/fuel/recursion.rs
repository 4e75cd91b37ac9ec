//! Finds direct calls of which every recursion must make one.

use std::collections::HashSet;

use anyhow::Result;
use wasmparser::{FunctionBody, Operator};

#[derive(Clone, Copy, PartialEq)]
enum Visit {
    NotYet,
    Open,
    Done,
}

/// The back edges of a depth-first walk of the call graph, as the indices of caller and callee.
pub(super) fn recursive_calls(bodies: &[FunctionBody<'_>], imported_functions: u32) -> Result<HashSet<(u32, u32)>> {
    let mut unvisited_callees = vec![Vec::new(); imported_functions as usize];
    for body in bodies {
        let mut callees = Vec::new();
        for operator in body.get_operators_reader()? {
            if let Operator::Call { function_index } = operator? {
                callees.push(function_index);
            }
        }
        unvisited_callees.push(callees);
    }

    let (mut visits, mut found) = (vec![Visit::NotYet; unvisited_callees.len()], HashSet::new());
    for root in 0..unvisited_callees.len() as u32 {
        let mut path = vec![root];
        while let Some(&caller) = path.last() {
            visits[caller as usize] = Visit::Open;
            let Some(callee) = unvisited_callees[caller as usize].pop() else {
                visits[caller as usize] = Visit::Done;
                path.pop();
                continue;
            };
            match visits.get(callee as usize) {
                Some(Visit::NotYet) => path.push(callee),
                Some(Visit::Open) => drop(found.insert((caller, callee))),
                Some(Visit::Done) | None => {}
            }
        }
    }
    Ok(found)
}
