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
#let shortened(words, most) = {
  let letters = words.replace("\n", " ").clusters()
  if letters.len() > most { letters.slice(0, most).join() + "…" } else { letters.join() }
}

// What Typst keeps on one line: it breaks at a space, but not after "(" or before ")", "/" or ",".
#let word-pattern = regex("(?:[(\\[{] +)*[^ \n]+(?: +[)\\]}/,.;:!?][^ \n]*)*")
// Where a name reads best when broken: floor_|area, rent/|own, self-|employed, Monthly|Charges.
#let joint-pattern = regex("[_/]+|\\p{L}[.-]\\b")
#let hump-pattern = regex("(\\p{Ll}{2})(\\p{Lu})")
#let with-parts-on-lines(word) = {
  let marked = word.replace(joint-pattern, joint => joint.text + "\n")
  marked.replace(hump-pattern, hump => hump.captures.join("\n"))
}
// A line may always end between two boxes, whatever characters stand beside them.
#let may-break = box() + box()

// Typst lets a word that is wider than its line run over whatever stands beside it. Here such a word
// is broken between its parts, and a part that is still too wide between its letters. Needs context.
#let breakable(words, room) = {
  // Measuring is slow, and no letter is wider than 1.4 em.
  let surely-fitting = room / (1.4 * text.size)
  let fits(piece) = piece.len() <= surely-fitting or measure(piece).width <= room
  let done = 0
  for word in words.matches(word-pattern) {
    if fits(word.text) { continue }
    let parts = with-parts-on-lines(word.text).split("\n")
    let pieces = parts.map(part => if fits(part) { part } else { part.clusters() })
    words.slice(done, word.start)
    pieces.flatten().join(may-break)
    done = word.end
  }
  words.slice(done)
}

// A paragraph that stays within its container. Any text that may hold a user's words is set so.
#let wrapped(words) = layout(size => par(breakable(words, size.width)))

// Only a long row may be split between two pages. One unbreakable cell would hold its whole row.
#let is-long(row) = row.sum().len() > 600
#let cells-of(row) = row.map(words => table.cell(breakable: is-long(row), wrapped(words)))

#let is-tall(body) = measure(body, width: text-width).height > text-height / 2

#let titled(title) = if title != "" {
  block(sticky: true, above: 14pt, below: 7pt, label-text(wrapped(title)))
}

#set document(title: data.kind + ": " + data.title)
#set text(font: ("Libertinus Serif", "DejaVu Sans"), size: 10.5pt, fill: ink, lang: "en")
#set text(hyphenate: false, ligatures: false)
#set par(leading: 0.58em, spacing: 0.95em)
#set list(marker: text(fill: accent)[•], spacing: 0.7em, body-indent: 0.6em)
#set page(
  paper: "a4",
  margin: (x: (210mm - text-width) / 2, top: 18mm, bottom: 297mm - 18mm - text-height),
  footer: context text(size: 8.5pt, fill: muted, grid(
    columns: (1fr, auto),
    gutter: 12pt,
    wrapped(data.kind + ": " + shortened(data.title, 70)),
    [Page #counter(page).display() of #counter(page).final().first()],
  )),
)

#set heading(numbering: "1.1")
#show heading.where(level: 1): set text(size: 16pt, fill: accent)
#show heading.where(level: 1): set block(above: 26pt, below: 12pt)
#show heading.where(level: 2): set text(size: 12pt)
#show heading.where(level: 2): set block(above: 17pt, below: 9pt)
#show outline.entry.where(level: 1): set block(above: 0.85em)
#show outline.entry.where(level: 1): set text(weight: "bold")
#set outline.entry(fill: text(weight: "regular", fill: rule, repeat(gap: 0.25em)[.]))

#let caution(words) = block(
  width: 100%,
  fill: rgb("#fdf4e3"),
  stroke: (left: 2.5pt + amber),
  inset: (x: 10pt, y: 8pt),
  breakable: words.len() > 1500,
  wrapped(words),
)

#let tiles(items) = block(breakable: false, above: 12pt, below: 12pt, grid(
  columns: (1fr,) * items.len(),
  column-gutter: 7pt,
  fill: tint,
  inset: (x: 7pt, y: 9pt),
  ..items.map(tile => layout(size => {
    let value-at(points) = text(size: points, weight: "bold", fill: accent, tile.value)
    let points = (18pt, 15pt).find(points => measure(value-at(points)).width <= size.width)
    if points == none { points = 11.5pt }
    set par(spacing: 7pt, leading: 0.4em)
    small(wrapped(tile.label))
    text(size: points, weight: "bold", fill: accent, wrapped(tile.value))
    if tile.detail != "" { sans(size: 6.5pt, fill: muted, wrapped(tile.detail)) }
  })),
))

#let facts(item) = {
  titled(item.title)
  set text(font: "DejaVu Sans", size: if item.columns > 1 { 7pt } else { 7.5pt })
  table(
    columns: if item.columns > 1 { (1fr, 1.1fr) * item.columns } else { (1fr, 3fr) },
    stroke: (bottom: 0.4pt + rule, rest: none),
    inset: (left: 0pt, right: 6pt, y: if item.columns > 1 { 3pt } else { 4.5pt }),
    ..item.pairs.map(((name, value)) => (text(fill: muted, wrapped(name)), wrapped(value))).flatten(),
  )
}

#let is-long-table(rows) = rows.len() > 8 or rows.any(is-long)

#let data-table(item) = block(breakable: is-long-table(item.rows), above: 12pt, below: 12pt, {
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
    table.header(..item.header.map(name => strong(wrapped(name)))),
    ..item.rows.map(cells-of).flatten(),
  )
  if item.note != "" { block(above: 6pt, small(wrapped(item.note))) }
})

#let one-figure(chart) = block(breakable: false, below: 12pt, {
  set block(spacing: 5pt)
  set par(leading: 0.5em)
  if chart.title != "" { block(label-text(wrapped(chart.title))) }
  image(bytes(chart.svg), format: "svg", width: text-width * chart.share, alt: chart.title + " " + chart.finding)
  if chart.finding != "" { block(text(size: 9.5pt, wrapped(chart.finding))) }
  if chart.caption != "" { block(above: 6pt, small(wrapped(chart.caption))) }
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

#let card-gutter = 7pt
#let card-inset = (x: 2.5pt, y: 0.27em)
#let card-stroke(x, y) = (bottom: if y == 0 { 0.6pt + ink } else { 0.3pt + rule })

// The widths that a lookup's two columns ask for: its labels' longest part, and its numbers unbroken.
#let needs-of(item) = {
  let parts-of(words) = with-parts-on-lines(words).replace(" ", "\n")
  let labels = item.rows.map(row => parts-of(row.first()))
  let numbers = item.rows.map(row => row.last())
  let widest(..lines) = measure(lines.pos().join("\n")).width
  let longest-part = widest(strong(parts-of(item.title)), ..labels)
  let padding = 2 * card-inset.x + 0.1pt
  (
    labels: calc.min(calc.max(longest-part, 4 * text.size), 12 * text.size) + padding,
    numbers: widest(item.note, ..numbers) + padding,
  )
}

#let lookup(item, width) = {
  let needs = needs-of(item)
  let least-share = if item.rows.any(is-long) { 1 / 2 } else { 1 / 4 }
  let numbers = calc.min(needs.numbers, width - calc.max(needs.labels, width * least-share))
  table(
    columns: (width - numbers, numbers),
    align: (left, right),
    fill: if item.adds { tint },
    stroke: card-stroke,
    inset: card-inset,
    table.header(strong(wrapped(item.title)), text(fill: muted, wrapped(item.note))),
    ..item.rows.map(cells-of).flatten(),
  )
}

#let span-width(span, across) = (text-width + card-gutter) * span / across - card-gutter

// The fewest of a line's columns that hold a lookup. A tall one takes the whole line.
#let span-of(item, across) = {
  if item.is_wide { return across }
  let needs = needs-of(item)
  for span in range(1, across) {
    let width = span-width(span, across)
    if needs.labels + needs.numbers > width { continue }
    if not is-tall(lookup(item, width)) { return span }
  }
  across
}

// Lookups in their order, as lines of (lookup, span). One that does not fit a line begins the next.
#let lines-of(items, across) = {
  let lines = ()
  let free = 0
  for item in items {
    let span = span-of(item, across)
    if span > free {
      lines.push(())
      free = across
    }
    lines.last().push((item, span))
    free -= span
  }
  lines
}

#let lookups(items, across) = context for placed in lines-of(items, across) {
  let widths = placed.map(((item, span)) => span-width(span, across))
  let tables = placed.zip(widths).map((((item, span), width)) => lookup(item, width))
  let line = grid(columns: widths, gutter: card-gutter, ..tables)
  block(spacing: card-gutter, breakable: placed.len() == 1 and is-tall(line), line)
}

#let panel(item, across) = {
  block(sticky: true, below: 0.5em)[
    #text(size: 1.15em, weight: "bold", fill: accent, item.title) #h(0.5em) #text(fill: muted, item.note)
  ]
  set block(spacing: 0.6em)
  set par(leading: 0.36em)
  lookups(item.lookups, across)
  if item.questions.len() > 0 {
    table(
      columns: (auto, 3fr, 1.2fr, 1.2fr),
      fill: tint,
      stroke: card-stroke,
      inset: card-inset,
      table.header(strong(item.title), strong[Question], strong[Yes], strong[No]),
      ..item.questions.map(((node, ..cells)) => (node, ..cells-of(cells))).flatten(),
    )
  }
}

// The card takes the largest size that leaves room for its heading. Failing that, it runs on, and
// keeps a tree's questions on the page of its tables where it can.
#let card(sheet) = context {
  let across = if sheet.latents == 1 { 4 } else { 2 }
  let at(size, runs-on: false) = {
    set text(size: size)
    set par(leading: 0.42em, spacing: 0.6em)
    enum(spacing: 0.5em, ..sheet.steps.map(wrapped))
    for item in sheet.panels {
      let body = panel(item, across)
      context block(above: 1.15em, breakable: runs-on and is-tall(body), body)
    }
    block(above: 1.2em, sheet.notes.map(wrapped).join())
  }
  let fits(size) = measure(at(size), width: text-width).height <= text-height - 28pt
  if not fits(8pt) { return at(8.5pt, runs-on: true) }
  block(breakable: false, at((9.5pt, 9pt, 8.5pt, 8pt).find(fits)))
}

#let signatures(item) = block(breakable: false, {
  let tick-box = box(square(size: 8pt, stroke: 0.6pt + ink), baseline: 0.5pt)
  wrapped(item.subject)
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
    // It is measured here as body text, which is narrower.
    context heading(level: 2, breakable(item.text, 0.7 * text-width))
  } else if item.block == "paragraph" {
    let introduces = next.block in ("figures", "grid", "together") and item.text.len() < 600
    block(sticky: introduces, wrapped(item.text))
  } else if item.block == "bullets" and item.items.len() > 0 {
    titled(item.title)
    list(tight: false, ..item.items.map(wrapped))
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
  block({
    set par(leading: 0.35em)
    text(size: if one-page { 20pt } else { 27pt }, weight: "bold", wrapped(data.title))
  })
  text(size: 11.5pt, fill: muted, wrapped(data.subtitle))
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
