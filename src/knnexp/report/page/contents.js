// The contents work without this. It closes their menu, and follows the section that is being read.
{
  const nav = document.querySelector("nav"), menu = nav.querySelector("details");
  const links = [...nav.querySelectorAll("a")];

  addEventListener("click", (event) => {
    if (!menu.firstElementChild.contains(event.target)) menu.open = false;
  });
  addEventListener("keydown", (event) => {
    if (event.key === "Escape") menu.open = false;
  });

  const targetOf = ({ hash }) => document.getElementById(hash.slice(1));
  const topOf = (link) => targetOf(link)?.getBoundingClientRect().top;
  let current;

  const markSection = () => {
    current = links.findLast((link) => topOf(link) < innerHeight / 3) ?? links[0];
    for (const link of links) link.ariaCurrent = link.hash === current.hash ? "location" : null;
    nav.querySelector(".here").textContent = current.textContent;
  };
  addEventListener("scroll", markSection, { passive: true });
  markSection();

  // A copied address should not lead to a section that the reader has left.
  addEventListener("scrollend", () => {
    const isInSight = topOf(location) >= 0 && topOf(location) < (2 / 3) * innerHeight;
    if (!isInSight && !targetOf(current).contains(targetOf(location)))
      history.replaceState(null, "", current.hash);
  });
}
