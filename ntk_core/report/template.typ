// Sets the blocks of document.py. Every string comes from JSON and is shown as it is: nothing here
// evaluates one, so a user's text can never become markup.

#let data = json(bytes(sys.inputs.document))
#let one-page = data.sections.len() == 0

#let text-width = 172mm
#let text-height = 260mm

#let ink = rgb("#1c2430")
#let muted = rgb("#5b6472")
#let rule = rgb("#cfd4db")
#let tint = rgb("#f3f5f8")
#let accent = rgb("#005a8c")
#let amber = rgb("#b36b00")

#let sans(body, size: 7.5pt, ..style) = text(font: "DejaVu Sans", size: size, ..style, body)
#let label-text(body) = sans(size: 8pt, weight: "bold", body)
#let small(body) = sans(size: 7pt, fill: muted, body)
#let titled(title) = if title != "" { block(sticky: true, above: 14pt, below: 7pt, label-text(title)) }
#let shortened(words, most) = {
  let letters = words.replace("\n", " ").clusters()
  if letters.len() > most { letters.slice(0, most).join() + "…" } else { letters.join() }
}

#set document(title: data.kind + ": " + data.title)
#set text(font: ("Libertinus Serif", "DejaVu Sans"), size: 10.5pt, fill: ink, lang: "en")
#set text(hyphenate: false, ligatures: false)
#set par(leading: 0.58em, spacing: 0.95em)
#set list(marker: text(fill: accent)[•], spacing: 0.7em, body-indent: 0.6em)
#set page(
  paper: "a4",
  margin: (x: (210mm - text-width) / 2, top: 18mm, bottom: 297mm - 18mm - text-height),
  footer: context text(size: 8.5pt, fill: muted)[
    #data.kind: #shortened(data.title, 70)
    #h(1fr)
    Page #counter(page).display() of #counter(page).final().first()
  ],
)

#set heading(numbering: "1.1")
#show heading.where(level: 1): set text(size: 16pt, fill: accent)
#show heading.where(level: 1): set block(above: 26pt, below: 12pt)
#show heading.where(level: 2): set text(size: 12pt)
#show heading.where(level: 2): set block(above: 17pt, below: 9pt)
#show outline.entry.where(level: 1): set block(above: 0.85em)
#show outline.entry.where(level: 1): set text(weight: "bold")
#set outline.entry(fill: text(weight: "regular", fill: rule, repeat(gap: 0.25em)[.]))

// A name too long for its line would run out of it, so offer breaks inside such names.
#let breakable(words, longest: 36) = words.matches(regex("\\S+|\\s+")).map(word => {
  if word.text.clusters().len() <= longest { return word.text }
  word.text.matches(regex("[^_/.]{1,18}[_/.]*|[_/.]+")).map(part => part.text).join(box())
}).join()
#let narrow = breakable.with(longest: 16)

#let caution(words) = block(
  width: 100%,
  fill: rgb("#fdf4e3"),
  stroke: (left: 2.5pt + amber),
  inset: (x: 10pt, y: 8pt),
  breakable: words.len() > 1500,
  breakable(words),
)

#let tiles(items) = block(breakable: false, above: 12pt, below: 12pt, grid(
  columns: (1fr,) * items.len(),
  column-gutter: 7pt,
  fill: tint,
  inset: (x: 7pt, y: 9pt),
  ..items.map(tile => {
    let size = if tile.value.clusters().len() > 13 { 11.5pt } else { 18pt }
    set par(spacing: 7pt, leading: 0.4em)
    par(small(narrow(tile.label)))
    par(text(size: size, weight: "bold", fill: accent, narrow(tile.value)))
    if tile.detail != "" { par(sans(size: 6.5pt, fill: muted, narrow(tile.detail))) }
  }),
))

#let facts(item) = {
  titled(item.title)
  set text(font: "DejaVu Sans", size: if item.columns > 1 { 7pt } else { 7.5pt })
  table(
    columns: if item.columns > 1 { (1fr, 1.1fr) * item.columns } else { (1fr, 3fr) },
    stroke: (bottom: 0.4pt + rule, rest: none),
    inset: (left: 0pt, right: 6pt, y: if item.columns > 1 { 3pt } else { 4.5pt }),
    ..item.pairs.map(((name, value)) => (text(fill: muted, narrow(name)), [#narrow(value)])).flatten(),
  )
}

#let data-table(item) = block(breakable: item.rows.len() > 8, above: 12pt, below: 12pt, {
  titled(item.title)
  set text(font: "DejaVu Sans", size: 7.5pt)
  show regex("\\([-−\\d.,%]+ to [-−\\d.,%]+\\)"): interval => box(text(fill: muted, interval))
  table(
    columns: item.columns.map(column => column.share * 1fr),
    align: (x, y) => {
      (if item.columns.at(x).numeric { right } else { left }) + (if y == 0 { bottom } else { top })
    },
    stroke: (x, y) => (bottom: if y == 0 { 0.7pt + ink } else { 0.4pt + rule }),
    inset: (x, y) => {
      let follows-numbers = x > 0 and item.columns.at(x - 1).numeric and not item.columns.at(x).numeric
      (left: if follows-numbers { 9pt } else { 4pt }, right: 3pt, y: 3.6pt)
    },
    table.header(..item.header.map(name => strong[#narrow(name)])),
    ..item.rows.flatten().map(cell => table.cell(breakable: cell.len() > 1500)[#narrow(cell)]),
  )
  if item.note != "" { block(above: 6pt, small(item.note)) }
})

#let one-figure(chart) = block(breakable: false, below: 12pt, {
  set block(spacing: 5pt)
  set par(leading: 0.5em)
  if chart.title != "" { block(label-text(breakable(chart.title))) }
  image(bytes(chart.svg), format: "svg", width: text-width * chart.share, alt: chart.title + " " + chart.finding)
  if chart.finding != "" { block(text(size: 9.5pt, breakable(chart.finding))) }
  if chart.caption != "" { block(above: 6pt, small(breakable(chart.caption))) }
})

#let figures(item) = block(
  breakable: item.columns.any(charts => charts.len() > 1),
  spacing: 13pt,
  grid(
    columns: (1fr,) * item.columns.len(),
    column-gutter: 14.6pt,
    ..item.columns.map(charts => [#charts.map(one-figure).join()]),
  ),
)

#let lookup(item) = {
  set par(leading: 0.36em)
  table(
    columns: if item.is_wide and item.rows.any(row => row.last().len() > 60) { (1fr, 3fr) } else { (1fr, auto) },
    align: (left, right),
    fill: if item.adds { tint },
    stroke: (x, y) => (bottom: if y == 0 { 0.6pt + ink } else { 0.3pt + rule }),
    inset: (x: 2.5pt, y: 0.27em),
    table.header(strong[#narrow(item.title)], text(fill: muted, item.note)),
    ..item.rows.map(((case, number)) => ([#narrow(case)], number)).flatten(),
  )
}

#let panel(item, across) = block(above: 1.15em, {
  block(sticky: true, below: 0.5em)[
    #text(size: 1.15em, weight: "bold", fill: accent, item.title) #h(0.5em) #text(fill: muted, item.note)
  ]
  set block(spacing: 0.6em)
  grid(
    columns: (1fr,) * across,
    gutter: 7pt,
    ..item.lookups.map(one => grid.cell(
      colspan: if one.is_wide { across } else { 1 },
      breakable: one.is_wide,
      lookup(one),
    )),
  )
  if item.questions.len() > 0 {
    set par(leading: 0.36em)
    table(
      columns: (auto, 3fr, 1.2fr, 1.2fr),
      fill: tint,
      stroke: (x, y) => (bottom: if y == 0 { 0.6pt + ink } else { 0.3pt + rule }),
      inset: (x: 2.5pt, y: 0.27em),
      table.header([], strong[Question], strong[Yes], strong[No]),
      ..item.questions.flatten().map(cell => [#narrow(cell)]),
    )
  }
})

// The card takes the largest size that leaves room for its heading. Failing that, it runs on.
#let card(sheet) = context {
  let at(size) = {
    set text(size: size)
    set par(leading: 0.42em, spacing: 0.6em)
    enum(spacing: 0.5em, ..sheet.steps.map(step => [#breakable(step)]))
    for item in sheet.panels { panel(item, if sheet.latents == 1 { 4 } else { 2 }) }
    block(above: 1.2em, sheet.notes.map(note => par[#breakable(note)]).join())
  }
  let fits(size) = measure(at(size), width: text-width).height <= text-height - 28pt
  let size = (9.5pt, 9pt, 8.5pt, 8pt).find(fits)
  if size == none { at(8.5pt) } else { block(breakable: false, at(size)) }
}

#let signatures(item) = block(breakable: false, {
  let tick-box = box(square(size: 8pt, stroke: 0.6pt + ink), baseline: 0.5pt)
  par(item.subject)
  item.choices.map(choice => box[#tick-box #h(3pt) #choice]).join(h(22pt))
  block(width: 100%, height: 62pt, stroke: 0.4pt + rule, inset: 6pt, small[Conditions and comments])
  table(
    columns: (1fr, 2fr, 2fr, 1fr),
    rows: (auto, 32pt),
    align: horizon,
    stroke: 0.4pt + rule,
    table.header(..("Role", "Name", "Signature", "Date").map(small)),
    ..item.roles.map(role => (role, [], [], [])).flatten(),
  )
})

// What is too long for a page is set on a wider line and scaled down. Past the last zoom, it either
// runs on to the next page at its full size or shrinks as far as it must.
#let on-one-page(body, may-run-on: false) = context {
  let (room, zooms) = (text-height - 2pt, (1, 0.94, 0.88, 0.82))
  let height-at(zoom) = measure(body, width: text-width / zoom).height * zoom
  let zoom = zooms.find(zoom => height-at(zoom) <= room)
  if zoom == none and may-run-on { return body }
  let wide = block(width: text-width / (if zoom == none { zooms.last() } else { zoom }), body)
  let fitted = if zoom == none { zooms.last() * room / height-at(zooms.last()) } else { zoom }
  if fitted == 1 { return block(breakable: false, above: 20pt, wide) }
  // The height is stated, or the unscaled content would be squeezed into the scaled one's.
  let height = measure(wide).height + 1pt
  let scaled = scale(fitted * 100%, origin: top + left, block(height: height, wide))
  block(breakable: false, above: 20pt, height: height * fitted, place(scaled))
}

#let show-blocks(items) = for (item, next) in items.zip((..items, (block: none)).slice(1)) {
  if item.block == "heading" {
    heading(level: 2, breakable(item.text))
  } else if item.block == "paragraph" {
    let introduces = next.block in ("figures", "grid", "together") and item.text.len() < 600
    block(sticky: introduces, par[#breakable(item.text)])
  } else if item.block == "bullets" and item.items.len() > 0 {
    titled(item.title)
    list(tight: false, ..item.items.map(words => [#breakable(words)]))
  } else if item.block == "caution" {
    caution(item.text)
  } else if item.block == "tiles" {
    tiles(item.tiles)
  } else if item.block == "facts" {
    facts(item)
  } else if item.block == "grid" {
    data-table(item)
  } else if item.block == "figures" {
    figures(item)
  } else if item.block == "card" {
    card(item.sheet)
  } else if item.block == "signatures" {
    signatures(item)
  } else if item.block == "together" {
    on-one-page(show-blocks(item.blocks), may-run-on: true)
  }
}

#let front = {
  set par(spacing: 10pt)
  par(sans(size: 8.5pt, weight: "bold", fill: accent, data.kind))
  par(leading: 0.35em, text(size: if one-page { 20pt } else { 27pt }, weight: "bold", breakable(data.title, longest: 26)))
  par(text(size: 11.5pt, fill: muted, breakable(data.subtitle)))
  line(length: 100%, stroke: 1pt + accent)
  if sys.inputs.font-advice != "" { caution(sys.inputs.font-advice) }
  show-blocks(data.opening)
}

#if one-page {
  on-one-page(front)
} else {
  on-one-page({
    v(10mm)
    front
    v(8pt)
    outline(title: "Contents", depth: 2, indent: auto)
  })
  pagebreak()
  for section in data.sections {
    heading(level: 1, section.title)
    show-blocks(section.blocks)
  }
}
