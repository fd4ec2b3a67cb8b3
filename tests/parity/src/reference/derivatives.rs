//! Every row's derivatives at the start of a round.

use std::collections::BTreeMap;

use emberwood_data::{Budget, Targets};
use emberwood_formula::{Loss, softmax_normaliser};
use emberwood_metric::{CoxSums, RankKind, rank_derivatives};
use emberwood_model::Objective;
use emberwood_train::{Extra, Scales, Setup};

use super::tree::exponent_counts;
use crate::case::Case;

/// For each output, each row's gradient and hessian.
pub fn derivatives(
    case: &Case,
    setup: &Setup,
    targets: &Targets,
    scores: &[Vec<f32>],
    keys: &[u64],
) -> Vec<Vec<[f32; 2]>> {
    let weights: Vec<f32> = (0..case.rows()).map(|row| setup.weight_of(targets, row)).collect();
    let Some(loss) = setup.loss else {
        let kind = match setup.header.objective {
            Objective::Cox => return vec![cox(&targets.labels[0], &weights, &scores[0])],
            Objective::RankNdcg => RankKind::Ndcg,
            Objective::RankMap => RankKind::Map,
            _ => RankKind::Pairwise,
        };
        return vec![ranking(case, kind, targets, &weights, &scores[0], keys)];
    };
    let own_labels = setup.device_labels(targets, &Budget::host(u64::MAX)).expect("the case is valid");
    let labels = own_labels.as_ref().unwrap_or(&targets.labels);
    let outputs = setup.outputs.iter().zip(scores).map(|(output, own)| {
        let of_rows = |loss: Loss, extra: &dyn Fn(usize) -> f32| -> Vec<[f32; 2]> {
            let of_row = |row: usize| {
                loss.derivatives(
                    own[row],
                    labels[output.label][row],
                    weights[row],
                    output.parameter,
                    extra(row),
                )
            };
            (0..case.rows()).map(|row| if weights[row] == 0.0 { [0.0; 2] } else { of_row(row) }).collect()
        };
        match output.extra {
            Extra::Constant(value) => of_rows(loss, &|_| value),
            Extra::Label(column) => of_rows(loss, &|row| labels[column][row]),
            Extra::Normaliser => of_rows(loss, &|row| {
                scores
                    .iter()
                    .map(|scores| scores[row])
                    .reduce(softmax_normaliser)
                    .expect("there is an output")
            }),
            Extra::ResidualScale => {
                let terms = of_rows(Loss::RootResidual, &|_| 0.0);
                let scales =
                    Scales::choose(&exponent_counts(&terms), 0, 0).expect("the case does not diverge");
                let [roots, weights] = scales.fine_totals(
                    terms.iter().fold(Default::default(), |sums, &pair| scales.to_fine(pair) + sums),
                );
                of_rows(loss, &|_| ((roots / weights) * (roots / weights)) as f32)
            }
        }
    });
    outputs.collect()
}

fn cox(labels: &[f32], weights: &[f32], scores: &[f32]) -> Vec<[f32; 2]> {
    let mut events: Vec<f32> = labels
        .iter()
        .zip(weights)
        .filter(|&(&label, &weight)| label > 0.0 && weight > 0.0)
        .map(|(&label, _)| label)
        .collect();
    events.sort_by(f32::total_cmp);
    events.dedup();
    let times: Vec<u32> = labels
        .iter()
        .map(|label| events.iter().filter(|&&event| event <= label.abs()).count() as u32)
        .collect();
    let is_event: Vec<bool> = labels.iter().map(|&label| label > 0.0).collect();
    let hazards = CoxSums::of(&times, &is_event, scores, Some(weights)).hazards();
    (0..labels.len())
        .map(|row| hazards.derivatives(times[row], is_event[row], scores[row], weights[row]))
        .collect()
}

fn ranking(
    case: &Case,
    kind: RankKind,
    targets: &Targets,
    weights: &[f32],
    scores: &[f32],
    keys: &[u64],
) -> Vec<[f32; 2]> {
    let (mut queries, mut found) = (BTreeMap::<u64, Vec<usize>>::new(), vec![[0.0; 2]; scores.len()]);
    let groups = targets.groups.as_deref().expect("a ranking has groups");
    (0..scores.len())
        .filter(|&row| weights[row] > 0.0)
        .for_each(|row| queries.entry(groups[row]).or_default().push(row));
    for rows in queries.values() {
        let pick = |values: &[f32]| rows.iter().map(|&row| values[row]).collect::<Vec<_>>();
        let (keys, weight): (Vec<u64>, _) =
            (rows.iter().map(|&row| keys[row]).collect(), pick(weights).into_iter().fold(0.0, f32::max));
        let (mut gradients, mut hessians) = (pick(scores), pick(scores));
        rank_derivatives(
            kind,
            case.params.rank_settings,
            &pick(scores),
            &pick(&targets.labels[0]),
            &keys,
            weight,
            &mut gradients,
            &mut hessians,
        );
        rows.iter().enumerate().for_each(|(place, &row)| found[row] = [gradients[place], hessians[place]]);
    }
    found
}
