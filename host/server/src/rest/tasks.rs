use std::sync::Arc;
use std::time::Duration;

use axum::Json;
use axum::http::{HeaderMap, StatusCode, header};
use axum::response::sse::{self, KeepAlive, Sse};
use axum::response::{Html, IntoResponse, Response};
use futures::StreamExt;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use thenar_core::{Error, Event, Status, Task};
use thenar_engine::{Evidence, Patience, Request, Session};
use thenar_store::Filter;
use utoipa::{IntoParams, ToSchema};
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

use crate::client::Client;
use crate::http::extract::{Body, Id, Page, Query};
use crate::http::reply::{Caller, Refusal, Reply, State};
use crate::shared::Shared;

const MAX_KEY: usize = 200;

pub(super) fn routes() -> OpenApiRouter<Arc<Shared>> {
    OpenApiRouter::new()
        .routes(routes!(start_task, list_tasks))
        .routes(routes!(get_task, delete_task))
        .routes(routes!(get_task_events))
        .routes(routes!(get_task_report))
        .routes(routes!(cancel_task))
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Invocation {
    /// Needed unless the path names the skill.
    #[schema(example = "ui.observe")]
    skill: Option<String>,
    #[schema(example = "virtual")]
    device: Option<String>,
    #[schema(value_type = Option<Object>)]
    input: Option<Map<String, Value>>,
    /// Conditions that must hold at the end.
    #[serde(default)]
    expect: Vec<String>,
    /// From now. Time in the queue counts, and time waiting for approval does not.
    #[schema(value_type = Option<u32>, minimum = 1, maximum = 4_294_967_295_u32)]
    deadline_ms: Option<std::num::NonZeroU32>,
    /// Keep a screenshot of each step.
    #[serde(default)]
    evidence: bool,
    /// In a lab, tasks with the same session and device keep one phone.
    session: Option<String>,
}

fn idempotency_key(headers: &HeaderMap) -> thenar_core::Result<Option<String>> {
    match headers.get("idempotency-key").map(|key| key.to_str()) {
        None => Ok(None),
        Some(Ok(key)) if (1..=MAX_KEY).contains(&key.len()) => Ok(Some(key.into())),
        Some(_) => {
            Err(Error::invalid(format!("an Idempotency-Key is 1 to {MAX_KEY} ASCII characters")))
        }
    }
}

impl Invocation {
    pub fn request(
        self,
        shared: &Shared,
        client: &Client,
        in_path: Option<String>,
        headers: &HeaderMap,
    ) -> thenar_core::Result<Request> {
        let skill = in_path.xor(self.skill).ok_or_else(|| {
            Error::invalid("name the skill once: in the path, or as skill in the body")
        })?;

        Ok(Request {
            expect: self.expect,
            deadline: self.deadline_ms.map(|ms| Duration::from_millis(ms.get().into())),
            evidence: if self.evidence { Evidence::PictureOfEachStep } else { Evidence::None },
            idempotency_key: idempotency_key(headers)?,
            session: self.session.map(Session::Named),
            ..client.request(
                shared,
                shared.machine.catalog.skill(&skill)?,
                self.input.unwrap_or_default().into(),
                self.device,
            )?
        })
    }
}

fn accepted(task: Task) -> Response {
    (StatusCode::ACCEPTED, [(header::LOCATION, format!("/v1/tasks/{}", task.id))], Json(task))
        .into_response()
}

/// Answers once the task has ended or waits for a person.
pub(super) async fn run_and_answer(shared: &Shared, request: Request) -> Result<Response, Refusal> {
    let id = shared.site.tasks().start(request).await?;
    let task = shared.site.tasks().follow(&id, 0).await.end_or_wait().await?;
    Ok(if task.status.is_final() { Json(task).into_response() } else { accepted(task) })
}

/// Queue a task, and answer at once
#[utoipa::path(
    post,
    path = "/v1/tasks",
    request_body = Invocation,
    params(
        (
            "Idempotency-Key" = Option<String>,
            Header,
            nullable = false,
            description = "The same key gives the same task; with another body, 409"
        )
    ),
    responses((status = 202, body = Task), (status = "default", body = Refusal)),
)]
async fn start_task(
    shared: State,
    client: Caller,
    headers: HeaderMap,
    Body(invocation): Body<Invocation>,
) -> Result<Response, Refusal> {
    let request = invocation.request(&shared, &client, None, &headers)?;
    let request = Request { patience: Patience::Unlimited, ..request };
    let id = shared.site.tasks().start(request).await?;
    Ok(accepted(shared.site.tasks().task(&id).await?))
}

#[derive(Serialize, ToSchema)]
struct Tasks {
    tasks: Vec<Task>,
    next: Option<String>,
}

#[derive(Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
struct Wanted {
    /// 50 if not given.
    #[param(minimum = 1, maximum = 200)]
    limit: Option<u32>,
    /// The `next` of the page before.
    after: Option<String>,
    status: Option<Status>,
    /// A part of the skill's name.
    skill: Option<String>,
    device: Option<String>,
    /// Words that its id, skill, input or error must have, in any case.
    search: Option<String>,
}

/// Tasks, the newest first
#[utoipa::path(
    get,
    path = "/v1/tasks",
    params(Wanted),
    responses((status = 200, body = Tasks), (status = "default", body = Refusal)),
)]
async fn list_tasks(shared: State, client: Caller, Query(wanted): Query<Wanted>) -> Reply<Tasks> {
    let Wanted { limit, after, status, skill, device, search } = wanted;
    let page = Page { limit, after };
    let filter = Filter {
        caller: client.sees(),
        status,
        skill: skill.as_deref(),
        device: device.as_deref(),
        search: search.as_deref().unwrap_or_default(),
    };
    let tasks = shared.site.list_tasks(&filter, page.after.as_deref(), page.fetch_count()?).await?;
    let (tasks, next) = page.cut(tasks, |task| task.id.clone());
    Ok(Json(Tasks { tasks, next }))
}

/// One task
#[utoipa::path(
    get,
    path = "/v1/tasks/{id}",
    params(("id" = String, Path)),
    responses((status = 200, body = Task), (status = "default", body = Refusal)),
)]
async fn get_task(shared: State, client: Caller, Id(id): Id) -> Reply<Task> {
    Ok(Json(client.task(&shared, &id).await?))
}

/// Delete a task's content and artifacts. It stays listed, and in the audit log (operator)
#[utoipa::path(
    delete,
    path = "/v1/tasks/{id}",
    params(("id" = String, Path)),
    responses((status = 204), (status = "default", body = Refusal)),
)]
async fn delete_task(shared: State, client: Caller, Id(id): Id) -> Result<StatusCode, Refusal> {
    client.require_operator()?;
    shared.check_not_lab()?;
    shared.machine.store.pruner.delete_task(&id, &client.caller)?;
    Ok(StatusCode::NO_CONTENT)
}

/// A report of the task as one HTML file, to save
#[utoipa::path(
    get,
    path = "/v1/tasks/{id}/report",
    params(("id" = String, Path)),
    responses((status = 200, content_type = "text/html"), (status = "default", body = Refusal)),
)]
async fn get_task_report(shared: State, client: Caller, Id(id): Id) -> Result<Response, Refusal> {
    let mut task = client.task(&shared, &id).await?;
    client.check_may_download(&shared, &task.id).await?;
    task.artifacts.retain(|artifact| client.operator || !artifact.operator_only);
    shared.site.fetch_all(&task).await;
    let saved =
        [(header::CONTENT_DISPOSITION, format!("attachment; filename=\"{}.html\"", task.id))];
    Ok((saved, Html(crate::report::report(&shared.machine.store, &task))).into_response())
}

#[doc = "A task's events from its start, or from after Last-Event-ID, to its end. \
         Each one's data is an Event"]
#[utoipa::path(
    get,
    path = "/v1/tasks/{id}/events",
    params(("id" = String, Path), ("Last-Event-ID" = Option<u32>, Header, nullable = false)),
    responses(
        (status = 200, content_type = "text/event-stream"),
        (status = "default", body = Refusal),
    ),
)]
async fn get_task_events(
    shared: State,
    client: Caller,
    Id(id): Id,
    headers: HeaderMap,
) -> Result<Response, Refusal> {
    let after = match headers.get("last-event-id") {
        Some(value) => value
            .to_str()
            .unwrap_or_default()
            .parse()
            .map_err(|_| Error::invalid("Last-Event-ID must be an event's number"))?,
        None => 0,
    };
    let follower = shared.site.tasks().follow(&client.task(&shared, &id).await?.id, after).await;
    let closing = shared.closing.clone();
    let events = futures::stream::unfold((follower, closing), async |(mut follower, closing)| {
        // The last events of a task that ended in the drain are still sent.
        let next = tokio::select! {
            biased;
            next = follower.next() => next.ok()?,
            () = closing.cancelled() => None,
        };
        Some((next?, (follower, closing)))
    });

    let events = events.take_while(move |_| std::future::ready(!client.is_revoked(&shared)));
    let framed = events.map(|(number, event)| {
        let name = match event {
            Event::Status { .. } => "status",
            Event::Step { .. } => "step",
            Event::Approval { .. } => "approval",
            Event::Round { .. } => "round",
        };
        sse::Event::default().id(number.to_string()).event(name).json_data(event)
    });
    Ok(Sse::new(framed).keep_alive(KeepAlive::default()).into_response())
}

/// Stop a task before its next action
#[utoipa::path(
    post,
    path = "/v1/tasks/{id}/cancel",
    params(("id" = String, Path)),
    responses((status = 200, body = Task), (status = "default", body = Refusal)),
)]
async fn cancel_task(shared: State, client: Caller, Id(id): Id) -> Reply<Task> {
    Ok(Json(shared.site.tasks().cancel_and_wait(&client.task(&shared, &id).await?.id).await?))
}
