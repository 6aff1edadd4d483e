from collections.abc import Callable
from functools import wraps

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_POST
from msgspec.structs import replace

from apps.accounts.access import View, allow, is_operator, limit_email, user_of
from apps.accounts.forms import problems_to
from apps.benchmarks.models import Invite, Setup, Stage
from apps.benchmarks.services.invites import invite
from apps.benchmarks.services.releases import open_release
from apps.benchmarks.uploads import in_memory, labelled_file
from apps.benchmarks.wizard import keeping
from apps.benchmarks.wizard.column_forms import ColumnsForm
from apps.benchmarks.wizard.columns import describe
from apps.benchmarks.wizard.forms import StartForm
from apps.benchmarks.wizard.keeping import Answers, SetupFile, Source
from apps.benchmarks.wizard.review import ReviewScreen, checked, fit_to
from emma.errors import BadInput


def _step(view: Callable[[HttpRequest, Setup], HttpResponse]) -> View:
    """Guard a later screen of the wizard, so that only the person who began it can open it."""

    @wraps(view)
    def found(request: HttpRequest, setup: Setup | None) -> HttpResponse:
        return view(request, setup) if setup else render(request, "wizard/gone.html", status=404)

    return allow(is_operator, on=keeping.own_setup)(in_memory(never_cache(found)))


@allow(is_operator)
@in_memory
def start(request: HttpRequest) -> HttpResponse:
    again = request.GET.get("again", "")
    old = keeping.release_to_replace(user_of(request), again)
    setup = keeping.begun(user_of(request), request.POST.get("setup", ""))
    files = keeping.chosen_files(request, setup)
    form = StartForm(request.POST or None, files or None)
    if old:
        fit_to(form, old.benchmark)
    if form.is_valid():
        given = form.cleaned_data
        answers = Answers(given["title"], given["preset"], given["source"], again=again)
        with problems_to(form):
            if answers.source is Source.FILE:
                raw, answer = labelled_file(given), given["answer"]
                rows, found = describe(raw, answer)
                keeping.remember(setup, replace(answers, rows=rows, columns=found, answer=answer))
                keeping.keep(setup, SetupFile.LABELS, raw)
                return redirect("setup_columns", setup.uid)
            if answers.source is Source.GENERATOR:
                answers = replace(answers, **{n: given[n] for n in ("generator", "rows", "track")})
            keeping.remember(setup, answers)
            return redirect("setup_review", setup.uid)
    kept = keeping.keep_chosen(setup, files)
    context = {"form": form, "old": old, "kept": kept, "begun": setup}
    return render(request, "wizard/start.html", context)


@_step
def columns(request: HttpRequest, setup: Setup) -> HttpResponse:
    answers = keeping.answers_of(setup)
    if answers.source is not Source.FILE:
        return redirect("setup_review", setup.uid)
    files = keeping.chosen_files(request, setup)
    form = ColumnsForm(request.POST or None, files or None, answers)
    if form.is_valid():
        given, upload = form.cleaned_data, form.cleaned_data["inputs"]
        name = upload.name if upload else "" if given.get("drop_inputs") else answers.inputs_name
        inputs = upload.read() if upload else None
        with problems_to(form):
            chosen = replace(answers, plan=form.plan(), track=given["track"], inputs_name=name)
            chosen = checked(setup, chosen, inputs)
            if inputs:
                keeping.keep(setup, SetupFile.INPUTS, inputs)
            keeping.remember(setup, chosen)
            return redirect("setup_review", setup.uid)
    kept = keeping.keep_chosen(setup, files)
    context = {"form": form, "setup": setup, "answers": answers, "kept": kept}
    return render(request, "wizard/columns.html", context)


@_step
def review(request: HttpRequest, setup: Setup) -> HttpResponse:
    answers, action = keeping.answers_of(setup), request.POST.get("action")
    if answers.plan and answers.unchecked is None:  # chosen before an upgrade, so not yet checked
        with problems_to(request):
            answers = checked(setup, answers, None)
            keeping.remember(setup, answers)
    if answers.source is Source.FILE and answers.unchecked is None:
        return redirect("setup_columns", setup.uid)
    screen = ReviewScreen(setup, request.POST or None)
    if action == "back":
        keeping.remember(setup, replace(answers, typed=screen.typed()))
        return redirect("setup_columns", setup.uid)
    if action in ("open", "create") and screen.is_valid():
        with problems_to(request):
            return _finish(request, setup, screen, opens=action == "open")
    elif action in ("open", "create"):
        messages.error(request, "Nothing is sealed yet. Mend what is marked below.")
    context = {"review": screen, "forecast": screen.forecast(), "setup": setup, "answers": answers}
    template = "wizard/forecast.html" if action == "forecast" else "wizard/review.html"
    return render(request, template, context)


def _finish(
    request: HttpRequest, setup: Setup, screen: ReviewScreen, *, opens: bool
) -> HttpResponse:
    operator, steward = user_of(request), screen.launch.cleaned_data["steward"]
    if steward == operator:
        raise BadInput("The operator and the co-steward must be different people.")
    release = screen.create(operator)
    keeping.discard(setup)
    with problems_to(request):
        if steward:
            limit_email(request)
            invite(release.benchmark, Invite.Kind.STEWARD, steward, by=operator)
    with problems_to(request):
        if opens and release.stage == Stage.SEALED:
            release = open_release(release, operator)
    kind = release.benchmark.kind
    return redirect("manage" if kind.has_board else kind.results_page, release.benchmark.slug)


@_step
@require_POST
def cancel(request: HttpRequest, setup: Setup) -> HttpResponse:
    keeping.discard(setup)
    messages.success(request, "Nothing was created, and what you uploaded is deleted.")
    return redirect("new_benchmark")
