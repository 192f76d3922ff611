//! Procedural macros of matx. Programs use them through the `matx` crate.

use proc_macro::TokenStream;
use quote::quote;
use syn::{Data, DeriveInput, Error, parse_macro_input, parse_quote_spanned, spanned::Spanned};

/// Lets tensors hold a struct whose fields are all elements.
///
/// With `#[repr(C)]` or `#[repr(transparent)]`, plain fields and no padding, bytes can also be
/// reinterpreted as the struct.
#[proc_macro_derive(Element)]
pub fn derive_element(input: TokenStream) -> TokenStream {
    element(parse_macro_input!(input)).unwrap_or_else(Error::into_compile_error).into()
}

fn element(mut input: DeriveInput) -> syn::Result<proc_macro2::TokenStream> {
    let Data::Struct(data) = &input.data else {
        return Err(Error::new_spanned(
            &input.ident,
            "only structs can derive `Element`: store an enum as its integer",
        ));
    };
    let fields: Vec<_> = data.fields.iter().map(|field| &field.ty).collect();
    let bounds = &mut input.generics.make_where_clause().predicates;
    for field in &fields {
        bounds.push(parse_quote_spanned!(field.span()=> #field: ::matx::Element));
    }
    bounds.push(syn::parse_quote!(Self: ::core::marker::Copy + Send + Sync + 'static));

    let mut reprs = input.attrs.iter().filter(|attribute| attribute.path().is_ident("repr"));
    let ordered = reprs.any(|repr| {
        let words = repr.meta.require_list().map(|list| list.tokens.clone()).unwrap_or_default();
        words.into_iter().any(|word| matches!(word.to_string().as_str(), "C" | "transparent"))
    });

    let name = &input.ident;
    let (parameters, arguments, bounds) = input.generics.split_for_impl();
    Ok(quote! {
        // SAFETY: every field is an element, so none holds a pointer and zero is valid in each.
        #[automatically_derived]
        unsafe impl #parameters ::matx::Element for #name #arguments #bounds {
            const PLAIN: bool = #ordered
                #(&& <#fields as ::matx::Element>::PLAIN)*
                && ::core::mem::size_of::<Self>() == 0 #(+ ::core::mem::size_of::<#fields>())*;
        }
    })
}
