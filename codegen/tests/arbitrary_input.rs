//! Whatever the macros are given, they answer with a translation or an error, and never panic.

use std::fs;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::Path;

use ceed_dsl_codegen::expand::{derive_qvalue, operator, qfunction};
use fastrand::Rng;
use proc_macro2::{Group, TokenStream, TokenTree};
use quote::ToTokens;
use syn::visit::Visit;

/// In these grammars, `E`, `S`, `P` and `T` stand for an expression, a statement, a pattern and a type.
struct Grammar {
    symbol: &'static str,
    leaves: &'static str,
    /// Forms that the language has, and then others.
    forms: [&'static str; 2],
}

const GRAMMARS: [Grammar; 4] = [
    Grammar {
        symbol: "E",
        leaves: "x § x § *v § 1 § 2.5 § true § N § f64::MAX § () § break § continue § return",
        forms: [
            "( E + E ) § ( E / E ) § ( E && E ) § ( E < E ) § ( - E ) § ( ! E ) § ( & E ) § ( * E ) § \
             ( E as T ) § ( E ) . sqrt ( ) § ( E ) . max ( E ) § ( E ) . into ( ) § ( E ) [ E ] § ( E ) . 0 § \
             ( E , E ) § [ E , E ] § [ E ; N ] § f ( E , & mut E ) § f ( v , v ) § m :: f :: < 3 > ( ) § \
             Pair { a : E , .. E } § ( { S E } ) § ( 'a : { S E } ) § ( if ( E ) { E } else { S } ) § \
             ( match ( E ) { P => E , P if E => E , } ) § ( match ( E ) { } ) § ( loop { S } ) § \
             ( break 'a E ) § ( return E ) § from_fn ( | P | E ) § SMatrix :: from_fn ( | P , P | E ) § \
             SVector :: from_fn ( | | E ) § < T > :: zeros ( ) § f64 :: sin ( E ) § ( x = E ) § ( x [ E ] += E ) § \
             ( E ) ? § ( if let P = ( E ) && ( E ) { S } ) § Some ( E ) § A :: B ( E ) § ( E ) . own ( E , | P | E ) § \
             ( move | P : T | E ) ( E ) § ( E ) . iter_mut ( ) . zip ( E ) . filter ( | P | E ) . fold ( E , f ) § \
             assert ! ( E ) § matches ! ( E , P ) § < T as Trait > :: f ( E ) § ( E ) . unwrap ( )",
            "1e999 § 340282366920938463463374607431768211456 § 1u8 § 0b1f64 § 'c' § \"s\" § b\"s\" § c\"s\" § _ § \
             self § ( E ) . await § ( E .. ) § ( ..= E ) § ( & raw const E ) § ( E ) ( E ) § m ! ( E ) § \
             ( async { S } ) § ( unsafe { E } ) § ( const { E } ) § ( move | P : T | E ) § [ ] § Pair { .. } § \
             assert_eq ! ( E ) § ( E ) . iter ( ) . rev ( E ) § f64 :: sin ( ) § ( E ) . len ( E ) § \
             from_fn ( ) § ( E = E ) § ( E <<= E ) § ( yield E ) § ( try { E } ) § ( become f ( ) ) § ( # [ a ] x )",
        ],
    },
    Grammar {
        symbol: "S",
        leaves: "; § *v = x ; § let mut x = 1 ; § let x ;",
        forms: [
            "S S § E ; § let P = E ; § let P : T = E ; § let P = & mut E ; § let P ; § ( x , _ ) = E ; § \
             'a : for P in ( E ) .. ( E ) { S } § for P in ( ( E ) ..= ( E ) ) . rev ( ) . step_by ( E ) { S } § \
             for P in ( E ) { S } § while ( E ) { S } § if ( E ) { S } § \
             let P = ( E ) else { S } ; § while let P = ( E ) { S } § let f = | P | E ;",
            "fn f ( ) { S } § struct A ; § const C : T = E ; § use a :: * ; § \
             static C : T = E ; § m ! { S } § # [ cfg ( a ) ] let x = E ;",
        ],
    },
    Grammar {
        symbol: "P",
        leaves: "x § mut x § _ § r#fn § λ § __ § ℵ",
        forms: [
            "( P , P ) § [ P , .. ] § Pair { a : P , .. } § ( & ( P ) ) § ( P )",
            "1 § - 1 § 1 ..= N § 1 .. § a :: B § ( P | P ) § x @ ( P ) § ref mut x § Some ( P ) § ( .. , P ) § \
             [ x @ .. ] § m ! ( ) § \"s\" § const { 1 }",
        ],
    },
    Grammar {
        symbol: "T",
        leaves: "f64 § i32 § SVector < N > § ( )",
        forms: [
            "[ T ; N ] § ( T , T ) § & T § ( T )",
            "_ § ! § & 'a mut T § [ T ] § * const T § fn ( T ) § Vec < T > § ( dyn A ) § ( impl A ) § m ! ( ) § \
             < T as A > :: B § [ T ; { E } ]",
        ],
    },
];

const HEADER: &str = "input(u, restriction = r, basis = b), store(v), name = Named";
const OPERATOR: &str =
    "fn g<const N: usize>(#[grad(u)] x: SVector<N>, #[param] k: f64, #[value(v)] v: &mut f64) { *v = k; S }";
const HELPER: &str = "fn g < const N : usize > ( x : T , P : T , v : & mut T ) -> T { S S E }";

fn derive(form: &str, depth: usize, random: &mut Rng) -> String {
    let words = form.split_whitespace().map(|word| {
        let Some(grammar) = GRAMMARS.iter().find(|grammar| grammar.symbol == word) else {
            return word.to_owned();
        };
        let choices = match random.usize(..16) {
            _ if depth == 0 => grammar.leaves,
            0..4 => grammar.leaves,
            4 => grammar.forms[1],
            _ => grammar.forms[0],
        };
        let choices: Vec<_> = choices.split('§').collect();
        derive(choices[random.usize(..choices.len())], depth.saturating_sub(1), random)
    });
    words.collect::<Vec<_>>().join(" ")
}

/// Drops, repeats or swaps a few tokens.
fn mutate(tokens: TokenStream, random: &mut Rng) -> TokenStream {
    let mut result: Vec<TokenTree> = Vec::new();
    for token in tokens {
        let token = match token {
            TokenTree::Group(group) => Group::new(group.delimiter(), mutate(group.stream(), random)).into(),
            token => token,
        };
        match random.usize(..120) {
            0 => {}
            1 => result.extend([token.clone(), token]),
            2 => result.insert(result.len().saturating_sub(1), token),
            _ => result.push(token),
        }
    }
    result.into_iter().collect()
}

#[derive(Debug, Default)]
struct Tally {
    translated: usize,
    refused: usize,
}

impl Tally {
    fn check(&mut self, expand: fn(TokenStream, TokenStream) -> TokenStream, header: &TokenStream, item: &TokenStream) {
        let run = AssertUnwindSafe(|| expand(header.clone(), item.clone()));
        let output = catch_unwind(run).unwrap_or_else(|_| panic!("a panic on ({header}) {item}"));
        let text = output.to_string();
        if text.contains(":: core :: compile_error !") {
            self.refused += 1;
        } else {
            self.translated += 1;
            assert!(text.contains("impl"), "no translation of ({header}) {item}");
            if let Err(error) = syn::parse2::<syn::File>(output) {
                panic!("{error} in the translation of ({header}) {item}");
            }
        }
    }

    fn assert_both_at_least(&self, count: usize) {
        assert!(self.translated >= count && self.refused >= count, "{self:?}");
    }
}

#[test]
fn random_syntax() {
    let (mut random, mut tally) = (Rng::with_seed(1), Tally::default());
    for _ in 0..500 {
        let [helper, function] = [HELPER, OPERATOR].map(|form| derive(form, 3, &mut random).parse().unwrap());
        tally.check(qfunction, &TokenStream::new(), &helper);
        tally.check(operator, &HEADER.parse().unwrap(), &function);
    }
    tally.assert_both_at_least(200);
}

#[test]
fn damaged_tokens() {
    let (mut random, mut tally) = (Rng::with_seed(2), Tally::default());
    let structure = "struct A<const N: usize = 2> { pub a: [f64; N], r#b: (i32, bool) }";
    for _ in 0..500 {
        let function = derive(OPERATOR, 1, &mut random);
        let [header, function, structure] =
            [HEADER, &function, structure].map(|text| mutate(text.parse().unwrap(), &mut random));
        tally.check(operator, &header, &function);
        tally.check(|_, item| derive_qvalue(item), &TokenStream::new(), &structure);
    }
    tally.assert_both_at_least(200);
}

struct Functions(Tally);

impl Visit<'_> for Functions {
    fn visit_item_fn(&mut self, function: &syn::ItemFn) {
        self.0.check(qfunction, &TokenStream::new(), &function.to_token_stream());
        self.0.check(operator, &HEADER.parse().unwrap(), &function.to_token_stream());
    }

    fn visit_item_impl(&mut self, block: &syn::ItemImpl) {
        self.0.check(qfunction, &TokenStream::new(), &block.to_token_stream());
        syn::visit::visit_item_impl(self, block);
    }

    fn visit_item_enum(&mut self, item: &syn::ItemEnum) {
        self.0.check(|_, item| derive_qvalue(item), &TokenStream::new(), &item.to_token_stream());
    }

    fn visit_impl_item_fn(&mut self, method: &syn::ImplItemFn) {
        self.0.check(qfunction, &TokenStream::new(), &method.to_token_stream());
    }
}

impl Functions {
    fn search(&mut self, path: &Path) {
        if path.is_dir() {
            fs::read_dir(path).unwrap().for_each(|entry| self.search(&entry.unwrap().path()));
        } else if path.extension().is_some_and(|extension| extension == "rs") {
            self.visit_file(&syn::parse_file(&fs::read_to_string(path).unwrap()).unwrap());
        }
    }
}

#[test]
fn every_function_of_this_crate() {
    let mut functions = Functions(Tally::default());
    functions.search(&Path::new(env!("CARGO_MANIFEST_DIR")).join("src"));
    assert!(functions.0.refused >= 200, "{:?}", functions.0);
}
