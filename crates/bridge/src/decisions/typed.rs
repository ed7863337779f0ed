//! Reads answers out of a message or a form.

use serde_json::{Map, Value};

use super::{Answer, Matter, Question, Response};

/// Where labels are numbers themselves, a typed number could mean two things.
pub fn has_numbered_choices(question: &Question) -> bool {
    question.choices.iter().all(|choice| choice.label.trim().parse::<usize>().is_err())
}

/// Words never approve anything.
pub fn from_message(matter: &Matter, text: &str) -> Response {
    let Some(questions) = matter.questions() else { return Response::Feedback { text: text.to_owned() } };
    let lines: Vec<_> = text.lines().map(str::trim).filter(|line| !line.is_empty()).collect();
    let answers = match questions {
        [only] => vec![read(only, text)],
        _ if lines.len() == questions.len() => questions.iter().zip(lines).map(|(it, line)| read(it, line)).collect(),
        // The model can tell which words are meant for which question.
        _ => vec![as_written(text); questions.len()],
    };
    Response::Answers { answers }
}

fn read(question: &Question, text: &str) -> Answer {
    let choose = |word: &str| {
        let named = question.choices.iter().find(|choice| choice.label.eq_ignore_ascii_case(word.trim()));
        let number = word.trim().parse::<usize>().ok().filter(|_| has_numbered_choices(question));
        Some(named.or_else(|| question.choices.get(number?.checked_sub(1)?))?.label.clone())
    };
    let several = |separators: &[char]| {
        let words = text.split(separators).filter(|word| !word.trim().is_empty());
        words.map(choose).collect::<Option<Vec<_>>>().filter(|chosen| question.multiple && !chosen.is_empty())
    };
    let selected = choose(text).map(|only| vec![only]);
    match selected.or_else(|| several(&[',', '，', '、'])).or_else(|| several(&[' '])) {
        Some(selected) => Answer { selected, typed: None },
        None => as_written(text),
    }
}

fn as_written(text: &str) -> Answer {
    Answer { selected: Vec::new(), typed: Some(text.to_owned()) }
}

/// `None` for a form with nothing filled in.
pub fn from_form(matter: &Matter, form: &Map<String, Value>) -> Option<Response> {
    let typed = |index: usize| {
        let text = form.get(&format!("typed{index}"))?.as_str()?.trim();
        (!text.is_empty()).then(|| text.to_owned())
    };
    let Some(questions) = matter.questions() else { return Some(Response::Feedback { text: typed(0)? }) };
    let answer = |(index, question): (usize, &Question)| {
        let chosen = form.get(&format!("chosen{index}")).unwrap_or(&Value::Null);
        let chosen = chosen.as_array().map_or(std::slice::from_ref(chosen), Vec::as_slice);
        let label = |at: &Value| Some(question.choices.get(at.as_str()?.parse::<usize>().ok()?)?.label.clone());
        Answer { selected: chosen.iter().filter_map(label).collect(), typed: typed(index) }
    };
    let answers: Vec<_> = questions.iter().enumerate().map(answer).collect();
    answers.iter().any(|answer| *answer != Answer::default()).then_some(Response::Answers { answers })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::decisions::Choice;

    fn question(labels: &[&str], multiple: bool) -> Question {
        let choices = labels.iter().map(|label| Choice { label: (*label).into(), description: None }).collect();
        Question { choices, multiple, ..Question::default() }
    }

    fn chosen(labels: &[&str]) -> Answer {
        Answer { selected: labels.iter().map(|label| (*label).into()).collect(), typed: None }
    }

    #[test]
    fn a_message_names_choices_or_is_the_answer_itself() {
        let (one, any) = (question(&["Red", "Sea green"], false), question(&["Red", "Sea green"], true));
        let sizes = question(&["2", "4", "8"], false);
        for (question, text, meant) in [
            (&one, "2", chosen(&["Sea green"])),
            (&one, "red", chosen(&["Red"])),
            (&one, "1, 2", as_written("1, 2")),
            (&one, "0", as_written("0")),
            (&any, "1，sea green", chosen(&["Red", "Sea green"])),
            (&any, "2 1", chosen(&["Sea green", "Red"])),
            (&any, "1, or blue", as_written("1, or blue")),
            (&sizes, "2", chosen(&["2"])),
            (&sizes, "3", as_written("3")),
        ] {
            assert_eq!(read(question, text), meant, "{text}");
        }
    }

    #[test]
    fn several_questions_take_a_line_each_or_all_get_the_whole_text() {
        let matter = Matter::Questions { questions: vec![question(&["Red"], false), question(&[], false)] };
        assert_eq!(from_message(&matter, "1\n\nsoon").into_answers(), [chosen(&["Red"]), as_written("soon")]);
        assert_eq!(from_message(&matter, "1").into_answers(), [as_written("1"), as_written("1")]);
    }
}
