// The contents work without this. It closes their menu, and marks the section that is being read.
{
  const nav = document.querySelector("nav"), menu = nav.querySelector("details");
  const links = [...nav.querySelectorAll("a")];

  addEventListener("click", (event) => {
    if (!menu.firstElementChild.contains(event.target)) menu.open = false;
  });
  addEventListener("keydown", (event) => {
    if (event.key === "Escape") menu.open = false;
  });

  const markSection = () => {
    const top = (link) => document.querySelector(link.hash).getBoundingClientRect().top;
    const current = links.findLast((link) => top(link) < innerHeight / 3) ?? links[0];
    for (const link of links) link.ariaCurrent = link.hash === current.hash ? "location" : null;
    nav.querySelector(".here").textContent = current.textContent;
  };
  addEventListener("scroll", markSection, { passive: true });
  markSection();
}
